// sacct's default output, in which a line of dashes gives the columns' widths.

#include <map>

#include "import/sacct_table.h"

namespace gpuidx {
namespace {

// What becomes unknown, where that is worth a warning.
constexpr std::string_view kMissedWhenCut[] = {"jobname",  "user",      "group",
                                               "account",  "partition", "qos",
                                               "nodelist", "alloctres", "allocgres"};

bool is_dashes(std::string_view line) {
  return starts_with(line, "-") && line.find_first_not_of("- ") == line.npos;
}

// Empty unless the beginning fits just one.
std::string whole_state(std::string_view beginning) {
  beginning = beginning.substr(0, beginning.find(' '));  // CANCELLED by 1000
  Strings fitting;
  for (int state = 0; state < static_cast<int>(State::kOther); ++state) {
    const std::string_view name = state_name(static_cast<State>(state));
    if (starts_with(name, beginning)) fitting.emplace_back(name);
  }
  return fitting.size() == 1 ? fitting[0] : "";
}

class AlignedReader : public SacctTable {
 public:
  AlignedReader(std::string_view header, HistoryOutput& out) : SacctTable(out), header_(header) {}

  void add_line(std::string_view line, size_t number) override {
    if (trim(line).empty()) return;
    if (is_dashes(line) && !header_.empty()) return take_columns(line, number);
    const std::string words = " " + lower(line.substr(0, kMaxTextRecord)) + " ";
    if (words.find(" jobid") != words.npos && words.find(" state ") != words.npos) {
      header_ = line;
      return;
    }
    SacctCells cells;
    SacctRow row;
    Strings cut;
    try {
      cells = cut_up(line, cut);
      if (has_step_id(cells) && !ends_with(cells.id(), ".0")) return;
      mend(cells, cut, line);
      row = read_sacct_row(cells);
    } catch (const Error& error) {
      return out().sink.bad(error.what(), number);
    }
    for (const std::string& name : cut) {
      if (row.content != SacctRow::kRun || !contains(kMissedWhenCut, name)) continue;
      ++cuts_.try_emplace(column(name).title, Cuts{number, 0}).first->second.count;
    }
    add_row(cells, std::move(row), number);
  }

  void finish() override {
    SacctTable::finish();
    for (const auto& [title, cuts] : cuts_) {
      const bool has_gpus = starts_with(lower(title), "alloc");
      out().sink.warn(fmt::format("sacct cut {} short with a + in {} {}, so {} unknown there; "
                                  "import the output of sacct -P to mend that",
                                  title, cuts.count, cuts.count == 1 ? "row" : "rows",
                                  has_gpus ? "the GPUs are" : "it is"),
                      cuts.first_line);
    }
  }

 private:
  struct Column {
    std::string title;
    std::string name;
    size_t at = 0;
    size_t width = 0;

    std::string_view in(std::string_view line) const {
      return line.substr(std::min(at, line.size()), width);
    }
  };

  struct Cuts {
    size_t first_line = 0;
    size_t count = 0;
  };

  const Column& column(std::string_view name) const {
    return *std::find_if(columns_.begin(), columns_.end(),
                         [&](const Column& each) { return each.name == name; });
  }

  void take_columns(std::string_view dashes, size_t number) {
    constexpr size_t kMaxColumns = 1000;
    columns_.clear();
    Strings names;
    for (size_t at = 0; at != dashes.npos && columns_.size() < kMaxColumns;) {
      Column& column = columns_.emplace_back();
      column.at = at;
      column.width = std::min(dashes.size(), dashes.find(' ', at)) - at;
      column.title = trim(column.in(header_));
      column.name = names.emplace_back(lower(column.title));
      at = dashes.find('-', at + column.width);
    }
    header_.clear();
    try {
      check_sacct_columns(names);
    } catch (const Error& error) {
      throw BadFile(number - 1, error.what());
    }
  }

  // Leaves out the values that are cut, and adds their columns to `cut`.
  SacctCells cut_up(std::string_view line, Strings& cut) const {
    SacctCells cells;
    for (const Column& column : columns_) {
      const size_t end = column.at + column.width;
      if (end < line.size() && line[end] != ' ') fail("the row is not aligned with the dashes");
      const std::string_view value = trim(column.in(line));
      const bool is_cut = value.size() == column.width && value.back() == '+';
      const bool is_step_id = starts_with(column.name, "jobid") && contains(value, '.');
      if (is_cut && !is_step_id) {
        cut.push_back(column.name);
      } else {
        cells.add(column.name, std::string(value));
      }
    }
    return cells;
  }

  // A run cannot do without these.
  void mend(SacctCells& cells, const Strings& cut, std::string_view line) const {
    for (const std::string& name : cut) {
      const std::string_view value = column(name).in(line);
      const std::string_view beginning = value.substr(0, value.size() - 1);
      const bool is_needed = contains(Strings{"state", "cluster", "start", "end"}, name) ||
                             (starts_with(name, "jobid") && cells.id().empty());
      if (name == "state" && !whole_state(beginning).empty()) {
        cells.add("state", whole_state(beginning));
      } else if (name == "jobid" && contains(beginning, '[')) {
        cells.add("jobid", std::string(beginning));  // which tasks never started is not kept
      } else if (is_needed && !(name == "cluster" && starts_with(out().cluster, beginning))) {
        fail("sacct cut {} short, to '{}'; run it with -P", column(name).title, value);
      }
    }
  }

  std::string header_;  // until its dashes come
  std::vector<Column> columns_;
  std::map<std::string, Cuts> cuts_;  // by title
};

}  // namespace

MaybeReader aligned_reader(std::string_view header, std::string_view dashes, HistoryOutput& out) {
  if (!is_dashes(dashes) || lower(header).find("jobid") == header.npos) return nullptr;
  return std::make_unique<AlignedReader>(header, out);
}

}  // namespace gpuidx
