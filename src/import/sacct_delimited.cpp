// sacct -P: under its header, in columns that the user names, or in Open XDMoD's.

#include <map>

#include "import/sacct_columns.h"
#include "import/sacct_table.h"
#include "record/run_json.h"

namespace gpuidx {
namespace {

// No job's owner can guess a random delimiter of this length.
constexpr size_t kSecretDelimiterBytes = 16;
constexpr size_t kMaxRowPieces = 100;

bool is_blank_row(const Strings& cells) {
  return std::all_of(cells.begin(), cells.end(), [](auto& cell) { return trim(cell).empty(); });
}

// The columns that some release of Open XDMoD asked for, if the line is such a row.
std::optional<SacctColumns> xdmod_columns(std::string_view line) {
  constexpr size_t kFewest = 25;
  const Strings cells = SacctColumns({}, "|").split_row(line);
  if (cells.size() < kFewest || !to_uint32(cells[1])) return std::nullopt;
  const auto is_time = [&](size_t column) { return parse_utc(cells[column]).has_value(); };
  const bool has_qos = !is_time(9);
  const size_t submit = has_qos ? 10 : 9;
  if (!is_time(submit) || !to_uint32(cells[submit - 1]) || !contains(cells[submit + 5], ':') ||
      !contains(cells[submit + 4], ':')) {
    return std::nullopt;
  }
  const char* resources = "reqtres,alloctres";
  if (!has_qos && !contains(cells[20], '=')) {
    const bool has_allocation = cells[22].empty() || contains(cells[22], '=');
    resources = has_allocation ? "reqgres,reqtres,alloctres" : "reqgres,reqtres";
  }
  return SacctColumns(
      split_list(fmt::format("jobid,jobidraw,cluster,partition,{}account,group,gid,user,uid,submit,"
                             "eligible,start,end,elapsed,exitcode,state,nnodes,ncpus,reqcpus,"
                             "reqmem,{},timelimit,nodelist,jobname",
                             has_qos ? "qos," : "", resources)),
      "|");
}

struct Reading {
  SacctCells cells;
  SacctRow row;
};

class DelimitedReader : public SacctTable {
 public:
  DelimitedReader(SacctColumns layout, HistoryOutput& out, bool is_xdmod = false)
      : SacctTable(out), layout_(std::move(layout)), is_xdmod_(is_xdmod) {}

  void add_line(std::string_view line, size_t number) override {
    // Files of several releases of XDMoD get joined.
    auto layout = is_xdmod_ ? xdmod_columns(line.substr(0, kMaxTextRecord)) : std::nullopt;
    if (layout) set_layout(std::move(*layout));
    if (line.size() + pending_.size() > kMaxTextRecord) {
      give_up_pending();
      if (line.size() > kMaxTextRecord) return out().sink.bad("the row is too long", number);
    }
    if ((pending_.empty() && trim(line).empty()) || take_header(line, number)) return;
    warn_of_forgery(number);
    Strings cells = layout_.split_row(line);
    if (cells.size() < layout_.width()) {
      if (pending_.empty() && is_blank_row(cells) && !contains(line, '"')) return;
      if (continues_pending(line, cells.size())) return;
      give_up_pending();
      pending_ = line;
      pending_line_ = number;
      pending_pieces_ = 1;
    } else if (!is_blank_row(cells)) {
      add_whole_line(line, std::move(cells), number);
    }
  }

  void finish() override {
    give_up_pending();
    SacctTable::finish();
  }

 private:
  SacctCells named(Strings values) const {
    for (size_t i = 0; is_xdmod_ && i < values.size(); ++i) {  // it runs sacct in UTC
      const bool is_time =
          contains(Strings{"submit", "eligible", "start", "end"}, layout_.names()[i]);
      if (is_time && parse_utc(values[i]) && !ends_with(values[i], "Z")) values[i] += 'Z';
    }
    return layout_.named(std::move(values));
  }

  void set_layout(SacctColumns layout) {
    give_up_pending();
    layout_ = std::move(layout);
  }

  bool has_secret_delimiter() const { return layout_.delimiter().size() >= kSecretDelimiterBytes; }

  bool take_header(std::string_view line, size_t number) {
    std::optional<SacctColumns> layout = SacctColumns::from_header(line);
    if (!layout) return false;
    if (has_begun_ && !may_follow(*layout)) return false;
    try {
      check_sacct_columns(layout->names());
    } catch (const Error& error) {
      throw BadFile(number, error.what());
    }
    has_begun_ = true;
    set_layout(std::move(*layout));
    has_checked_layout_ = false;
    return true;
  }

  // Files get joined, but a line of a job's name may look like a header too.
  bool may_follow(const SacctColumns& next) const {
    if (!contains(next.names(), "state") || !contains(next.names(), "end")) return false;
    if (!has_secret_delimiter() || next.delimiter() == layout_.delimiter()) return true;
    const Strings free = layout_.free_text_names();
    return pending_.empty() && !contains(free, layout_.names().front()) &&
           !contains(free, layout_.names().back());
  }

  void warn_of_forgery(size_t number) {
    has_begun_ = true;
    if (std::exchange(has_checked_layout_, true) || has_secret_delimiter()) return;
    const Strings columns = layout_.free_text_names();
    if (columns.empty() || std::exchange(has_warned_, true)) return;
    out().sink.warn(
        fmt::format("a job can forge rows of this file through its {}; to rule that out, run sacct "
                    "with --delimiter=\"<$(cat /proc/sys/kernel/random/uuid)>\"",
                    contains(columns, "jobname") ? "name" : columns[0]),
        number);
  }

  void add_whole_line(std::string_view line, Strings cells, size_t number) {
    Reading reading;
    try {
      reading = read_best(std::move(cells));
    } catch (const Error& error) {
      if (!pending_.empty() && completes_pending(split_joined(line))) return;
      give_up_pending();
      return out().sink.bad(error.what(), number);
    }
    give_up_pending();
    add_row(reading.cells, std::move(reading.row), number);
  }

  Strings split_joined(std::string_view line) const {
    return layout_.split_row(pending_ + "\n" + std::string(line));
  }

  // A line break in a value leaves two short lines, and any number between them.
  bool continues_pending(std::string_view line, size_t cells) {
    if (pending_.empty()) return false;
    if (cells > 1 || (contains(line, '"') && !has_secret_delimiter())) {
      Strings joined = split_joined(line);
      if (joined.size() > layout_.width()) return completes_pending(std::move(joined));
      if (joined.size() == layout_.width()) {
        pending_.clear();
        add_whole_line({}, std::move(joined), pending_line_);
        return true;
      }
      if (++pending_pieces_ > kMaxRowPieces) return false;
    }
    pending_.append("\n").append(line);
    return true;
  }

  bool completes_pending(Strings joined) {
    Reading reading;
    try {
      reading = read_best(std::move(joined));
    } catch (const Error&) {
      return false;
    }
    pending_.clear();
    add_row(reading.cells, std::move(reading.row), pending_line_);
    return true;
  }

  void give_up_pending() {
    if (pending_.empty()) return;
    out().sink.bad(fmt::format("{} values where the header has {}",
                               layout_.split_row(pending_).size(), layout_.width()),
                   pending_line_);
    pending_.clear();
  }

  // The one reading of a row that makes sense.
  Reading read_best(Strings values) const {
    const size_t count = values.size();
    if (count == layout_.width()) {
      SacctCells cells = named(std::move(values));
      SacctRow row = read_sacct_row(cells);
      return {std::move(cells), std::move(row)};
    }
    std::map<std::string, Reading> sensible;
    std::map<std::string, Reading> with_their_nodes;
    bool is_step = false;
    for (int shifts = 0; shifts <= 2 && sensible.empty() && !is_step; ++shifts) {
      for (Strings& reading : layout_.shifted_readings(values, shifts)) {
        try {
          const SacctCells cells = named(std::move(reading));
          const SacctRow row = read_sacct_row(cells);
          // Slipped columns make a job look ownerless, so here only the id can show a step.
          is_step |= has_step_id(cells);
          if (row.content == SacctRow::kStep || !fits_header(cells)) continue;
          const std::string json = run_to_json(row.run);
          if (fits_node_count(cells)) with_their_nodes.emplace(json, Reading{cells, row});
          sensible.emplace(json, Reading{cells, row});
        } catch (const Error&) {
          continue;
        }
      }
    }
    if (with_their_nodes.size() == 1) return with_their_nodes.begin()->second;
    if (sensible.size() == 1) return sensible.begin()->second;
    if (is_step && sensible.empty()) return {{}, {SacctRow::kStep, {}}};
    fail("{} values where the header has {}; give sacct a --delimiter that no value contains",
         count, layout_.width());
  }

  SacctColumns layout_;
  bool is_xdmod_;
  bool has_begun_ = false;
  bool has_checked_layout_ = false;
  bool has_warned_ = false;
  std::string pending_;  // the start of a row that spans lines
  size_t pending_line_ = 0;
  size_t pending_pieces_ = 0;
};

}  // namespace

MaybeReader sacct_reader(std::string_view header, HistoryOutput& out) {
  std::optional<SacctColumns> layout = SacctColumns::from_header(header);
  return layout ? std::make_unique<DelimitedReader>(std::move(*layout), out) : nullptr;
}

MaybeReader xdmod_reader(std::string_view line, HistoryOutput& out) {
  std::optional<SacctColumns> layout = xdmod_columns(line);
  return layout ? std::make_unique<DelimitedReader>(std::move(*layout), out, true) : nullptr;
}

MaybeReader headerless_reader(const Strings& columns, std::string_view line, HistoryOutput& out) {
  for (const char* delimiter : {"|", "\t", ";", ",", "\\t", "\x1f"}) {
    SacctColumns layout(columns, delimiter);
    if (layout.split_row(line).size() < layout.width()) continue;
    return std::make_unique<DelimitedReader>(std::move(layout), out);
  }
  if (!contains(line, '|')) return nullptr;
  return std::make_unique<DelimitedReader>(SacctColumns(columns, "|"), out);
}

}  // namespace gpuidx
