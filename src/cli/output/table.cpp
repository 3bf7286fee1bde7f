#include "cli/output/table.h"

#include <utf8cpp/utf8.h>

#include <clocale>
#include <cstdlib>
#include <cwchar>

#include <unistd.h>
#include "base/error.h"
#include "base/local_time.h"
#include "base/warnings.h"

namespace gpuidx::cli {
namespace {

constexpr int kMaxWidth = 4096;

// Of the terminal, where wide characters take two.
size_t columns_of(const std::string& text) {
  static const locale_t kUnicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = uselocale(kUnicode);
  size_t columns = 0;
  for (auto next = text.begin(); next != text.end();) {
    columns += std::abs(wcwidth(static_cast<wchar_t>(utf8::unchecked::next(next))));
  }
  uselocale(before);
  return columns;
}

std::string cut_to(std::string text, size_t width) {
  if (columns_of(text) <= width) return text;
  text = valid_utf8(text.substr(0, 4 * width));
  while (columns_of(text) >= width) {
    auto end = text.end();
    utf8::unchecked::prior(end);
    text.erase(end, text.end());
  }
  return text + "+";
}

std::string csv_cell(std::string text, bool is_number) {
  // A spreadsheet runs text that starts like a formula.
  const std::string_view start = trim(text).substr(0, 1);
  if (!is_number && !start.empty() && contains(std::string_view("=+-@"), start[0]))
    text.insert(0, "'");
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

// So that no value can add a column.
std::string without_delimiter(std::string text, const std::string& delimiter) {
  std::string spelled;
  for (const unsigned char c : delimiter) spelled += fmt::format("\\x{:02x}", c);
  for (size_t at = 0; (at = text.find(delimiter, at)) != std::string::npos; at += spelled.size()) {
    text.replace(at, delimiter.size(), spelled);
  }
  return text;
}

}  // namespace

Cell Cell::length(Time seconds) {
  Cell cell{format_duration(seconds), std::to_string(seconds)};
  cell.spoken = format_length(seconds);
  return cell;
}

Cell Cell::amount(double value, int decimals, std::string_view unit) {
  const std::string number = fmt::format("{:.{}f}", value, decimals);
  return {number + std::string(unit), number};
}

Options table_options() {
  return {
      {"format|fields", "o", "LIST", "columns, with optional widths: JobID,User%20,Node%-12"},
      {"helpformat", "e", nullptr, "list the columns"},
      {"noheader", "n", nullptr, "print no header"},
      {"parsable2", "P", nullptr, "separate columns with |"},
      {"parsable", "p", nullptr, "the same, with a | at the end of each line"},
      {"delimiter", "", "TEXT", "use this in place of |"},
      {"csv", "", nullptr, "print CSV that is safe to open in a spreadsheet"},
      {"numbers", "", nullptr,
       "print plain numbers that a spreadsheet can add: seconds, bytes, Wh"},
      {"json", "", nullptr, "print one array of objects"},
  };
}

Table::Table(const Arguments& arguments, std::vector<Column> columns,
             const std::string& default_format)
    : columns_(std::move(columns)),
      delimiter_(arguments.value("delimiter").value_or("|")),
      trailing_delimiter_(arguments.has("parsable")),
      has_header_(!arguments.has("noheader")),
      lists_fields_(arguments.has("helpformat")),
      wants_numbers_(arguments.has("numbers")) {
  if (delimiter_.empty()) fail("--delimiter is empty");
  if (arguments.has("json")) {
    style_ = Style::kJson;
  } else if (arguments.has("csv")) {
    style_ = Style::kCsv;
  } else if (trailing_delimiter_ || arguments.has("parsable2") || arguments.has("delimiter")) {
    style_ = Style::kDelimited;
  }
  is_for_reading_ = tells_story() && !wants_numbers_ && !arguments.has("format");
  Strings wanted = arguments.has("format") ? arguments.list("format") : split_list(default_format);
  if (wanted.empty()) wanted = {"all"};
  for (const std::string& text : wanted) {
    if (lower(text) != "all") {
      fields_.push_back(parse_field(text));
      continue;
    }
    for (size_t column = 0; column < columns_.size(); ++column) fields_.push_back({column, 0});
  }
}

Table::Field Table::parse_field(const std::string& text) const {
  const size_t percent = text.find('%');
  const std::string name = lower(text.substr(0, percent));
  const auto width = percent == std::string::npos ? 0 : to_integer(text.substr(percent + 1));
  if (!width || *width > kMaxWidth || *width < -kMaxWidth) {
    fail("the width in '{}' must be a number up to {}", text, kMaxWidth);
  }
  for (const bool exact : {true, false}) {
    for (size_t column = 0; column < columns_.size() && !name.empty(); ++column) {
      const std::string known = lower(columns_[column].name);
      if (exact ? known == name : starts_with(known, name))
        return {column, static_cast<int>(*width)};
    }
  }
  fail("unknown field '{}'; -e lists the fields", text);
}

bool Table::listed_fields() const {
  if (!lists_fields_) return false;
  for (const Column& column : columns_) fmt::print("{}\n", column.name);
  return true;
}

bool Table::shows(const std::string& name) const {
  return std::any_of(fields_.begin(), fields_.end(),
                     [&](const Field& field) { return columns_[field.column].name == name; });
}

std::string Table::spelled(const Cell& cell, Column::Content content) const {
  if (wants_numbers_ && !cell.number.empty()) return cell.number;
  if (!is_for_reading_ || content == Column::kLength) return printable(cell.text);
  if (!cell.spoken.empty()) return printable(cell.spoken);
  return content == Column::kNumber ? with_thousands(printable(cell.text)) : printable(cell.text);
}

void Table::add(const Cells& cells) {
  Strings& row = rows_.emplace_back();
  row.reserve(fields_.size());
  for (const Field& field : fields_) {
    const Cell& value = cells.at(field.column);
    row.push_back(spelled(value, columns_[field.column].content));
    has_unsummable_ |= style_ == Style::kCsv && !value.number.empty() && contains(row.back(), ':');
  }
}

Strings Table::header() const {
  Strings names;
  for (const Field& field : fields_) names.push_back(columns_[field.column].name);
  return names;
}

void Table::print() {
  if (is_json()) return fmt::print("{}]\n", has_json_ ? "\n" : "[");
  print_early();
  if (has_unsummable_ && isatty(STDERR_FILENO) != 0)
    warn("a spreadsheet cannot add these lengths; --numbers gives seconds");
  if (style_ == Style::kAligned) print_aligned();
}

void Table::print_early() {
  if (style_ == Style::kAligned) return;
  if (std::exchange(has_header_, false)) print_separated(header());
  for (const Strings& row : rows_) print_separated(row);
  rows_.clear();
}

void Table::print_aligned() const {
  const Strings header = this->header();
  std::vector<size_t> widths;
  Strings rule;
  for (size_t i = 0; i < fields_.size(); ++i) {
    size_t width = std::abs(fields_[i].width);
    if (width == 0) {
      width = has_header_ ? header[i].size() : 1;
      for (const Strings& row : rows_) width = std::max(width, columns_of(row[i]));
    }
    widths.push_back(width);
    rule.emplace_back(width, '-');
  }
  const auto print_row = [&](const Strings& row) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const Column::Content content = content_of(i);
      const bool stays_whole = content == Column::kWhole && &row != &header;
      const std::string cell = stays_whole ? row[i] : cut_to(row[i], widths[i]);
      const bool right =
          fields_[i].width > 0 || (fields_[i].width == 0 && content == Column::kNumber);
      const std::string padding(widths[i] - std::min(widths[i], columns_of(cell)), ' ');
      line += right ? padding + cell + " " : cell + padding + " ";
    }
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  };
  if (has_header_) {
    print_row(header);
    print_row(rule);
  }
  for (const Strings& row : rows_) print_row(row);
}

void Table::print_separated(const Strings& row) const {
  Strings cells;
  for (size_t i = 0; i < row.size(); ++i) {
    cells.push_back(style_ == Style::kCsv ? csv_cell(row[i], content_of(i) == Column::kNumber)
                                          : without_delimiter(row[i], delimiter_));
  }
  if (style_ == Style::kDelimited && trailing_delimiter_) cells.emplace_back();
  fmt::print("{}\n", join(cells, style_ == Style::kCsv ? "," : delimiter_));
}

void Table::add_json(const std::string& object) {
  fmt::print("{}\n{}", std::exchange(has_json_, true) ? "," : "[", terminal_safe_json(object));
}

void Table::add_fields(const Fields& row) {
  Cells cells;
  for (const auto& [column, cell] : row) cells.push_back(cell);
  add(cells);
}

std::vector<Column> headings_of(const Fields& row) {
  std::vector<Column> columns;
  for (const auto& [column, cell] : row) columns.push_back(column);
  return columns;
}

void print_json_array(const Strings& objects) {
  for (const std::string& object : objects)
    fmt::print("{}\n{}", &object == objects.data() ? "[" : ",", terminal_safe_json(object));
  fmt::print("{}]\n", objects.empty() ? "[" : "\n");
}

std::string terminal_safe_json(std::string_view json) { return printable(json, "\\u00"); }

}  // namespace gpuidx::cli
