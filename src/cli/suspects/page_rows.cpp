#include "cli/suspects/page_rows.h"

#include "cli/suspects/words.h"

namespace gpuidx::cli {

SuspectRows suspect_rows(Reader& store, const RunFilter& filter) {
  SuspectQuery query;
  query.filter = filter;
  query.filter.states.clear();
  const SuspectAnswer answer = search_for_suspects(store, query);

  SuspectRows result;
  const std::vector<Column> columns = suspect_columns();
  const Strings shown = split_list(usual_suspect_format(answer) + ",Jobs");
  for (const Column& column : columns) {
    if (contains(shown, column.name)) result.columns.push_back(column);
  }
  for (const Suspicion& row : answer.rows) {
    const Strings cells = suspect_cells(row);
    Strings& kept = result.rows.emplace_back();
    for (size_t i = 0; i < columns.size(); ++i) {
      if (contains(shown, columns[i].name)) kept.push_back(cells[i]);
    }
    if (row.verdict != suspects::Verdict::kSuspect) continue;
    result.suspects.emplace(row.cluster, row.index ? row.gpu().id() : row.node);
  }
  result.sentences = summarise(answer);
  for (const std::string& sentence : shortcomings(answer)) result.sentences.push_back(sentence);
  return result;
}

}  // namespace gpuidx::cli
