#include "import/sacct_columns.h"

#include <cctype>

namespace gpuidx {
namespace {

constexpr size_t kMaxHeaderBytes = 1 << 16;
constexpr size_t kMaxSurplusCells = 4096;
constexpr size_t kMaxSplitSurplus = 16;

constexpr std::string_view kFreeText[] = {"jobname",     "comment",       "admincomment", "workdir",
                                          "constraints", "systemcomment", "submitline",   "extra"};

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

// Whether a piece that a comma cut off belongs to the list before it.
bool continues_list(std::string_view column, const std::string& list, const std::string& piece) {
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
  SacctColumns layout;
  layout.delimiter_ = delimiter_of(line);
  if (layout.is_aligned()) {
    const std::string words = " " + lower(line) + " ";
    const bool names_id =
        words.find(" jobid ") != words.npos || words.find(" jobidraw ") != words.npos;
    return names_id ? std::optional(layout) : std::nullopt;
  }
  layout.may_quote_ = contains(line, '"') || contains(Strings{",", ";", "\t"}, layout.delimiter_);
  for (const std::string& name : layout.split_row(line)) {
    layout.columns_.emplace(lower(trim(name)), layout.names_.size());
    layout.names_.push_back(lower(trim(name)));
  }
  if (!layout.column("jobid") && !layout.column("jobidraw")) return std::nullopt;
  return layout;
}

std::optional<size_t> SacctColumns::column(std::string_view name) const {
  const auto found = columns_.find(name);
  return found != columns_.end() ? std::optional(found->second) : std::nullopt;
}

Strings SacctColumns::split_row(std::string_view line) const {
  Strings cells;
  for (size_t end = 0; end != line.npos;) {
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

Strings SacctColumns::rejoin_lists(const Strings& cells) const {
  Strings joined;
  size_t excess = cells.size() - width();
  for (const std::string& cell : cells) {
    if (excess > 0 && !joined.empty() && joined.size() <= width() &&
        continues_list(names_[joined.size() - 1], joined.back(), cell)) {
      joined.back() += "," + cell;
      --excess;
    } else {
      joined.push_back(cell);
    }
  }
  return joined;
}

std::vector<size_t> SacctColumns::free_text_columns() const {
  std::vector<size_t> columns;
  for (const auto& [name, column] : columns_) {
    if (contains(kFreeText, name) || (name == "partition" && delimiter_ == ","))
      columns.push_back(column);
  }
  std::sort(columns.begin(), columns.end());
  return columns;
}

std::vector<Strings> SacctColumns::readings(Strings cells) const {
  if (cells.size() < width() || cells.size() > width() + kMaxSurplusCells) return {};
  if (cells.size() > width() && delimiter_ == ",") cells = rejoin_lists(cells);
  if (cells.size() == width()) return {std::move(cells)};
  const size_t excess = cells.size() - width();
  std::vector<Strings> readings;
  const std::vector<size_t> columns = free_text_columns();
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

}  // namespace gpuidx
