#include "import/sacct_columns.h"

#include <cctype>

namespace gpuidx {
namespace {

constexpr size_t kMaxHeaderBytes = 1 << 16;
constexpr size_t kMaxDelimiterBytes = 80;
constexpr size_t kMaxSurplusCells = 4096;
constexpr size_t kMaxSplitSurplus = 16;
constexpr size_t kMaxUnclearColumns = 24;
constexpr size_t kMaxShift = 8;
constexpr size_t kMaxShiftedSurplus = 64;
constexpr size_t kMaxShiftedReadings = 2000;

constexpr std::string_view kFreeText[] = {
    "jobname", "comment",   "admincomment", "workdir", "constraints", "systemcomment", "submitline",
    "extra",   "container", "wckey",        "stdin",   "stdout",      "stderr"};

constexpr std::string_view kNames[] = {"jobid",   "cluster", "user",      "group",
                                       "account", "qos",     "alloctres", "reqtres"};

constexpr std::string_view kStatesInWords[] = {"CANCELLED by", "OUT_OF", "OUT_OF_MEMORY",
                                               "NODE_FAIL", "BOOT_FAIL"};

bool is_name_letter(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; }

// What stands between the first two names, without quotes and padding.
std::string delimiter_of(std::string_view header) {
  const auto* name = std::find_if(header.begin(), header.end(), is_name_letter);
  const auto* gap = std::find_if_not(name, header.end(), is_name_letter);
  std::string delimiter;
  std::copy_if(gap, std::find_if(gap, header.end(), is_name_letter), std::back_inserter(delimiter),
               [](char c) { return c != '"' && c != ' '; });
  return delimiter;
}

// Whether the delimiter cuts the header into plain names, with those among them that every run
// needs.
bool parts_names(std::string_view header, std::string_view delimiter) {
  Strings names;
  while (!header.empty()) {
    const std::string_view name = header.substr(0, header.find(delimiter));
    if (name.empty() || !std::all_of(name.begin(), name.end(), is_name_letter)) return false;
    names.push_back(lower(name));
    header.remove_prefix(std::min(header.size(), name.size() + delimiter.size()));
  }
  return contains(names, "state") && contains(names, "start") && contains(names, "end") &&
         (contains(names, "jobid") || contains(names, "jobidraw"));
}

// One that may have letters or spaces, as sacct printed it. It stands before or after "State".
std::string exact_delimiter_of(std::string_view header, size_t state) {
  const std::string_view before = header.substr(0, state);
  const std::string_view after = header.substr(state + std::string_view("state").size());
  for (size_t size = kMaxDelimiterBytes; size > 0; --size) {
    if (size > std::max(before.size(), after.size())) continue;
    const std::string_view delimiter =
        size <= after.size() ? after.substr(0, size) : before.substr(state - size);
    if (parts_names(header, delimiter)) return std::string(delimiter);
  }
  return "";
}

// Takes a cell in quotes off the front of `rest`; nothing if the closing quote is missing.
std::optional<std::string> take_quoted(std::string_view& rest) {
  std::string cell;
  for (size_t i = 1; i < rest.size(); ++i) {
    if (rest[i] == '"' && (++i == rest.size() || rest[i] != '"')) {
      rest.remove_prefix(i);
      return cell;
    }
    cell += rest[i];
  }
  return std::nullopt;
}

// Whether a piece that the delimiter cut off belongs to the value before it.
bool continues_value(std::string_view column, const std::string& list, std::string_view delimiter,
                     const std::string& piece) {
  if (delimiter != ",") {
    const std::string whole = list + std::string(delimiter) + piece;
    if (column == "nodelist") return whole == "None assigned";
    return column == "state" && (list == "CANCELLED by" || contains(kStatesInWords, whole));
  }
  if (column == "nodelist" || column == "jobid") {
    return std::count(list.begin(), list.end(), '[') > std::count(list.begin(), list.end(), ']');
  }
  const size_t equals = piece.find('=');
  return column.find("tres") != column.npos && !list.empty() && equals != piece.npos &&
         ("," + list).find("," + piece.substr(0, equals + 1)) == list.npos;
}

// With the `extra` cells after `column` joined to it.
Strings merged(Strings cells, size_t column, size_t extra, const std::string& delimiter) {
  const auto first = cells.begin() + column;
  *first = join({first, first + extra + 1}, delimiter);
  cells.erase(first + 1, first + extra + 1);
  return cells;
}

}  // namespace

std::optional<SacctColumns> SacctColumns::from_header(std::string_view line) {
  if (line.size() > kMaxHeaderBytes) return std::nullopt;
  const std::string lowered = lower(line);
  if (lowered.find("jobid") == lowered.npos) return std::nullopt;
  const size_t state = lowered.find("state");
  std::string delimiter = state != lowered.npos ? exact_delimiter_of(line, state) : "";
  if (delimiter.empty() || contains(delimiter, '"')) delimiter = delimiter_of(line);
  if (trim(delimiter).size() == 1) delimiter = trim(delimiter);  // padding may vary
  if (delimiter.empty()) return std::nullopt;
  SacctColumns unnamed({}, delimiter);
  unnamed.may_quote_ |= contains(line, '"');
  SacctColumns layout(unnamed.split_row(line), delimiter);
  layout.may_quote_ = unnamed.may_quote_;
  layout.is_padded_ = contains(line, ' ') && !contains(delimiter, ' ');
  if (!contains(layout.names_, "jobid") && !contains(layout.names_, "jobidraw")) {
    return std::nullopt;
  }
  return layout;
}

SacctColumns::SacctColumns(const Strings& names, std::string delimiter)
    : delimiter_(std::move(delimiter)), may_quote_(contains(Strings{",", ";", "\t"}, delimiter_)) {
  for (const std::string& name : names) {
    names_.push_back(lower(trim(name.substr(0, name.find('%')))));
  }
}

Strings SacctColumns::free_text_names() const {
  Strings names;
  std::copy_if(names_.begin(), names_.end(), std::back_inserter(names),
               [](const std::string& name) { return contains(kFreeText, name); });
  return names;
}

SacctCells SacctColumns::named(Strings values) const {
  SacctCells cells;
  for (size_t i = 0; i < width(); ++i) {
    const bool may_be_padded = is_padded_ || i + 1 == width();
    cells.add(names_[i], may_be_padded ? std::string(trim(values[i])) : std::move(values[i]));
  }
  return cells;
}

Strings SacctColumns::split_row(std::string_view line) const {
  Strings cells;
  for (size_t end = 0; end != line.npos && cells.size() <= width() + kMaxSurplusCells;) {
    std::string_view rest = line.substr(std::min(line.size(), line.find_first_not_of(' ')));
    std::optional<std::string> quoted;
    if (may_quote_ && starts_with(rest, "\"")) {
      quoted = take_quoted(rest);
      if (!quoted) return cells;
    }
    if (quoted && trim(rest.substr(0, rest.find(delimiter_))).empty()) {
      line = rest;
    } else {
      quoted.reset();
    }
    end = line.find(delimiter_);
    cells.push_back(quoted ? std::move(*quoted) : std::string(line.substr(0, end)));
    if (end != line.npos) line.remove_prefix(end + delimiter_.size());
  }
  return cells;
}

Strings SacctColumns::rejoin_values(const Strings& cells) const {
  Strings joined;
  size_t excess = cells.size() - width();
  for (const std::string& cell : cells) {
    if (excess > 0 && !joined.empty() && joined.size() <= width() &&
        continues_value(names_[joined.size() - 1], joined.back(), delimiter_, cell)) {
      joined.back() += delimiter_ + cell;
      --excess;
    } else {
      joined.push_back(cell);
    }
  }
  return joined;
}

std::vector<size_t> SacctColumns::columns_with_delimiters() const {
  std::vector<size_t> columns;
  for (size_t i = 0; i < width() && columns.size() < kMaxUnclearColumns; ++i) {
    const std::string& name = names_[i];
    const bool is_list = name == "partition" || name == "nodelist";
    const bool is_name = is_list || contains(kNames, name);
    if (contains(kFreeText, name) || (delimiter_ == "," && is_list) ||
        (delimiter_ == "_" && is_name)) {
      columns.push_back(i);
    }
  }
  return columns;
}

std::vector<Strings> SacctColumns::readings(Strings cells) const {
  if (cells.size() < width() || cells.size() > width() + kMaxSurplusCells) return {};
  if (cells.size() > width()) cells = rejoin_values(cells);
  if (cells.size() == width()) return {std::move(cells)};
  const size_t excess = cells.size() - width();
  std::vector<Strings> readings;
  const std::vector<size_t> columns = columns_with_delimiters();
  for (auto first = columns.begin(); first != columns.end(); ++first) {
    readings.push_back(merged(cells, *first, excess, delimiter_));
    // A job's name or constraints stand in its SubmitLine too.
    for (size_t part = 1; part < excess && excess <= kMaxSplitSurplus; ++part) {
      for (auto second = first + 1; second != columns.end(); ++second) {
        readings.push_back(
            merged(merged(cells, *first, part, delimiter_), *second, excess - part, delimiter_));
      }
    }
  }
  // A row may also just end in delimiters.
  if (std::all_of(cells.end() - excess, cells.end(), [](auto& cell) { return cell.empty(); })) {
    readings.emplace_back(cells.begin(), cells.end() - excess);
  }
  return readings;
}

std::vector<Strings> SacctColumns::shifted_readings(const Strings& cells, int shifts,
                                                    size_t from_column) const {
  if (shifts == 0) return readings(cells);
  std::vector<Strings> found;
  if (!contains(Strings{",", " ", "_"}, delimiter_) || cells.size() > width() + kMaxShiftedSurplus)
    return found;
  for (const size_t column : columns_with_delimiters()) {
    if (column < from_column) continue;
    for (size_t part = 1; part <= kMaxShift && width() + part <= cells.size(); ++part) {
      std::vector<Strings> more =
          shifted_readings(merged(cells, column, part, delimiter_), shifts - 1, column + 1);
      std::move(more.begin(), more.end(), std::back_inserter(found));
      if (found.size() > kMaxShiftedReadings) return {};
    }
  }
  return found;
}

}  // namespace gpuidx
