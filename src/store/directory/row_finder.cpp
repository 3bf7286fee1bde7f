#include "store/directory/row_finder.h"

#include <bitset>

namespace gpuidx::directory {
namespace {

using directory::term_of;
using RowSet = std::bitset<kRowsPerBlock>;

Term term_of(const JobSelector& job) { return term_of(job.id); }
Term term_of(const Gpu& gpu) { return term_of(gpu.node, gpu.index); }

// Called for every term in the store. One unsigned comparison, which is easy to predict, turns away
// most of them.
inline bool has(const std::vector<uint32_t>& sorted, uint32_t value) {
  return value - sorted.front() <= sorted.back() - sorted.front() &&
         std::binary_search(sorted.begin(), sorted.end(), value);
}

RowSet rows_with(std::string_view column, const std::vector<Term>& terms) {
  RowSet rows;
  for (size_t i = 0; i < column.size() / sizeof(Term); ++i) {
    const auto item = item_at<Term>(column, i);
    if (has(terms, without_row(item))) rows.set(item % kRowsPerBlock);
  }
  return rows;
}

}  // namespace

template <typename Items>
void RowFinder::require(Column column, const Items& items) {
  if (items.empty()) return;
  std::vector<Term>& terms = required_.emplace_back(column, std::vector<Term>()).second;
  for (const auto& item : items) terms.push_back(term_of(item));
  std::sort(terms.begin(), terms.end());
}

RowFinder::RowFinder(const RunFilter& filter) : window_(filter.window) {
  require(kJobTerms, filter.jobs);
  require(kGpuTerms, filter.gpus);
  require(kNodeTerms, filter.nodes);
  require(kUserTerms, filter.users);
  require(kTagTerms, filter.states);
  for (const std::string& id : filter.run_ids) id_words_.push_back(RowId::of(id).words[0]);
  std::sort(id_words_.begin(), id_words_.end());
}

RowFinder::RowFinder(const RecordFilter& filter)
    : window_(filter.window), starts_from_(filter.starts_from) {
  require(kGpuTerms, filter.keys);
  require(kJobTerms, filter.jobids);
  require(kNodeTerms, filter.nodes);
  if (!filter.having.empty()) require(kTagTerms, Strings{filter.having});
}

bool RowFinder::rules_out(std::string_view file_name) const {
  const std::string_view node = labelled_node(file_name);
  return !node.empty() && std::any_of(required_.begin(), required_.end(), [&](const auto& each) {
    return each.first == kNodeTerms && !has(each.second, term_of(node));
  });
}

Rows RowFinder::rows_of(DataFile& file, Block& block) const {
  const Summary summary = block.head.summary;
  if (!summary.touches(window_)) return {};
  RowSet wanted = RowSet().set();
  for (const auto& [column, terms] : required_) {
    wanted &= rows_with(file.column(block, column), terms);
    if (wanted.none()) return {};
  }
  const bool is_inside =
      std::max(window_.from, starts_from_) <= summary.earliest && summary.latest <= window_.to;
  const Window window{RowLine::narrow(window_.from), RowLine::narrow(window_.to)};
  const std::string lines = is_inside ? "" : file.column(block, kLines);
  const std::string ids = id_words_.empty() ? "" : file.column(block, kIds);
  Rows rows;
  for (uint32_t row = 0; row < block.head.rows; ++row) {
    if (!wanted[row]) continue;
    if (!ids.empty() && !has(id_words_, item_at<RowId>(ids, row).words[0])) continue;
    if (!is_inside) {
      const auto line = item_at<RowLine>(lines, row);
      if (!window.touches(line.start, line.end) || line.start < RowLine::narrow(starts_from_))
        continue;
    }
    rows.push_back(row);
  }
  return rows;
}

}  // namespace gpuidx::directory
