#include "import/history_parser.h"

#include "base/error.h"
#include "base/host_list.h"
#include "import/lines.h"
#include "import/sacct_row.h"
#include "record/card.h"
#include "record/census.h"
#include "record/run_json.h"
#include "record/usage.h"

namespace gpuidx {
namespace {

constexpr size_t kMaxPreamble = 100;
constexpr size_t kMaxRowLines = 100;
constexpr size_t kMaxClusterName = 128;

constexpr const char* kUnknownContent =
    "neither JSON nor the header of sacct -P output, which must have JobID or JobIDRaw";

bool is_blank_row(const Strings& cells) {
  return std::all_of(cells.begin(), cells.end(), [](auto& cell) { return trim(cell).empty(); });
}

// A record that readers could not read would spoil every later answer.
void check_readable(const Record& record, const json::Value& value) {
  if (record.kind == Kind::kUsage) usage_from_json(value);
  if (record.kind == Kind::kCapacity) capacity_from_json(value);
  if (record.kind == Kind::kCard) card_from_json(value);
}

// The one reading of a row that makes sense.
SacctRow read_best(const SacctColumns& layout, Strings cells) {
  const size_t count = cells.size();
  const std::vector<Strings> readings = layout.readings(std::move(cells));
  if (count == layout.width()) return read_sacct_row(layout, readings.at(0));
  std::map<std::string, SacctRow> sensible;
  bool is_step = false;
  for (const Strings& reading : readings) {
    try {
      SacctRow row = read_sacct_row(layout, reading);
      // Slipped columns make a job look ownerless, so here only the id can show a step.
      is_step |= has_step_id(layout, reading);
      if (row.content == SacctRow::kStep) continue;
      if (fits_header(layout, reading)) sensible.emplace(run_to_json(row.run), row);
    } catch (const Error&) {
      continue;
    }
  }
  if (sensible.size() == 1) return sensible.begin()->second;
  if (is_step && sensible.empty()) return {SacctRow::kStep, {}};
  fail("{} values where the header has {}; give sacct a --delimiter that no value contains", count,
       layout.width());
}

}  // namespace

HistoryParser::HistoryParser(std::string cluster, HistorySink sink)
    : cluster_(std::move(cluster)), sink_(std::move(sink)) {}

void HistoryParser::add_line(std::string_view line) {
  line = without_bom(line);  // not only on the first line, since files get joined
  while (ends_with(line, "\r")) line.remove_suffix(1);
  if (line_ == 0 && contains(line, '\r')) {  // a Mac's spreadsheet ends lines with CR alone
    for (const std::string_view piece : split(line, '\r')) add_line(piece);
    return;
  }
  ++line_;
  if (pending_.empty() && trim(line).empty()) return;
  if (!is_json_ && !layout_) add_first_line(line);
  if (is_json_) add_json_line(line);
  if (layout_) add_sacct_line(line);
}

void HistoryParser::finish() {
  give_up_pending();
  if (!preamble_.empty()) throw BadFile(preamble_[0], kUnknownContent);
}

void HistoryParser::add_first_line(std::string_view line) {
  if (contains(line, '\0')) throw BadFile(line_, "this is not UTF-8 text");
  is_json_ = contains(std::string_view("{["), trim(line)[0]);
  if (is_json_) {
    for (const size_t earlier : preamble_) sink_.bad("not JSON", earlier);
  }
  if (is_json_ || take_header(line)) return preamble_.clear();  // what came before was a title
  preamble_.push_back(line_);
  if (preamble_.size() > kMaxPreamble) finish();
}

bool HistoryParser::take_header(std::string_view line) {
  std::optional<SacctColumns> layout = SacctColumns::from_header(line);
  // Aligned output has a word for each column, but so may a title or a job's name.
  if (!layout || (layout->is_aligned() && (layout_ || !starts_with(lower(trim(line)), "jobid")))) {
    return false;
  }
  if (layout_ && !(layout->column("state") && layout->column("end"))) return false;
  try {
    check_sacct_columns(*layout);
  } catch (const Error& error) {
    throw BadFile(line_, error.what());
  }
  give_up_pending();
  layout_ = std::move(layout);
  return true;
}

void HistoryParser::give_up_pending() {
  if (pending_.empty()) return;
  if (is_json_) {
    add_json_text(std::exchange(pending_, ""), pending_line_);
    return;
  }
  sink_.bad(fmt::format("{} values where the header has {}", layout_->split_row(pending_).size(),
                        layout_->width()),
            pending_line_);
  pending_.clear();
}

// A value that spans lines starts and ends with a bracket that stands alone at the left edge.
void HistoryParser::add_json_line(std::string_view line) {
  const std::string_view edge = line.substr(0, line.find_last_not_of(" \t") + 1);
  const bool is_whole_object = starts_with(edge, "{\"") && ends_with(edge, "}");
  if (starts_with(pending_, "{") && is_whole_object) give_up_pending();
  if (pending_.empty() && edge != "{" && edge != "[") return add_json_text(line, line_);
  if (pending_.empty()) pending_line_ = line_;
  pending_.append(line).append("\n");
  if (pending_.size() > kMaxImportLine) {
    throw BadFile(pending_line_,
                  fmt::format("a value is longer than {} MiB", kMaxImportLine >> 20));
  }
  if (edge == (pending_[0] == '{' ? "}" : "]")) {
    add_json_text(std::exchange(pending_, ""), pending_line_);
  }
}

void HistoryParser::add_json_text(std::string_view text, size_t line) {
  json::Document document;
  try {
    document = json::parse(text);
  } catch (const Error& error) {
    return sink_.bad(error.what(), line);
  }
  const json::Value* list = json::find(document, "hits");
  if (list != nullptr && list->IsObject()) list = json::find(*list, "hits");
  if (list == nullptr) list = &document;
  if (!list->IsArray()) return add_json_value(document, line);
  for (const json::Value& item : list->GetArray()) add_json_value(item, line);
}

void HistoryParser::add_json_value(const json::Value& value, size_t line) {
  const json::Value* source = json::find(value, "_source");
  const json::Value& document = source != nullptr ? *source : value;
  Record record;
  try {
    const std::string state = json::text(document, "state");
    if (state == "RUNNING" || state == "SUSPENDED") return sink_.unfinished();
    record = record_from_json(document, cluster_);
    check_readable(record, document);
  } catch (const Error& error) {
    return sink_.bad(error.what(), line);
  }
  add_record(std::move(record), line);
}

void HistoryParser::add_sacct_line(std::string_view line) {
  if (take_header(line)) return;
  Strings cells = layout_->split_row(line);
  if (cells.size() >= layout_->width()) {
    give_up_pending();
    return add_sacct_row(std::move(cells), line_);
  }
  // A line break in a value leaves two short lines.
  if (pending_.empty() && is_blank_row(cells) && !contains(line, '"')) return;
  Strings joined = layout_->split_row(pending_ + "\n" + std::string(line));
  if (joined.size() > layout_->width() || line_ - pending_line_ > kMaxRowLines) give_up_pending();
  if (pending_.empty()) {
    pending_ = line;
    pending_line_ = line_;
  } else if (joined.size() == layout_->width()) {
    pending_.clear();
    add_sacct_row(std::move(joined), pending_line_);
  } else {
    pending_.append("\n").append(line);
  }
}

void HistoryParser::add_sacct_row(Strings cells, size_t line) {
  if (is_blank_row(cells)) return;
  SacctRow row;
  try {
    row = read_best(*layout_, std::move(cells));
  } catch (const Error& error) {
    return sink_.bad(error.what(), line);
  }
  if (row.content == SacctRow::kUnfinished) sink_.unfinished();
  if (row.content != SacctRow::kRun) return;
  Run& run = row.run;
  if (run.cluster.empty()) run.cluster = cluster_;
  run.run_id = sacct_run_id(row);
  add_record(to_record(std::move(run)), line);
}

void HistoryParser::add_record(Record record, size_t line) {
  if (record.run) {
    // Under a wrong cluster it would not be known for the run that the plugin recorded.
    if (record.run->cluster.empty() && !record.run->is_first_hand()) {
      throw BadFile(line, "the run names no cluster; give its name with -M");
    }
    try {
      if (record.run->cluster.size() > kMaxClusterName) fail("the cluster's name is too long");
      expand_hosts(record.run->nodes);
    } catch (const Error& error) {
      return sink_.bad(error.what(), line);
    }
  }
  sink_.record(std::move(record), line);
}

}  // namespace gpuidx
