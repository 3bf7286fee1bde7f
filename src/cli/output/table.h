#pragma once

#include <string>
#include <vector>

#include "base/options.h"
#include "base/utc.h"

namespace gpuidx::cli {

struct Column {
  enum Content {
    kText,
    kNumber,  // aligned to the right
    kLength,  // of time, aligned and always spelled as in sacct
    kWhole,   // text that a width never cuts, such as indices
  };
  std::string name;
  Content content = kText;
};

// A value as people read it. One with a unit also has the plain number that --numbers prints.
struct Cell {
  Cell(std::string text = "", std::string number = "")
      : text(std::move(text)), number(std::move(number)) {}
  Cell(const char* text) : text(text) {}

  static Cell length(Time seconds);  // 1-02:00:00, or seconds; to people, 1d 2h
  static Cell amount(double value, int decimals, std::string_view unit);  // 4.5Wh, or 4.5

  std::string text;
  std::string number;
  std::string spoken;  // where people get other words than scripts do
};

using Cells = std::vector<Cell>;

// A row that names its columns. Those of an empty row serve to make the table.
using Fields = std::vector<std::pair<Column, Cell>>;
std::vector<Column> headings_of(const Fields& row);

// -o, -e, -n, -P, -p, --delimiter, --csv, --numbers and --json.
Options table_options();

// Rows in sacct's layouts. Cells are made safe for the terminal or the spreadsheet here.
class Table {
 public:
  // `default_format` names the columns to show without -o; empty shows all. Throws Error for an
  // unknown field, so make the table before asking the store.
  Table(const Arguments& arguments, std::vector<Column> columns,
        const std::string& default_format = "");

  // One that no option shapes.
  Table(std::vector<Column> columns, const std::string& format)
      : Table({{}, {}}, std::move(columns), format) {}

  // With -e, prints the columns' names and returns true: the command is then done.
  bool listed_fields() const;

  // Whether the column is shown. Others may be left empty in a row.
  bool shows(const std::string& name) const;

  // Whether people rather than programs read it, so that bars and sentences are welcome.
  bool is_for_people() const { return style_ == Style::kAligned; }
  // The same, and they have not asked for the bare rows.
  bool tells_story() const { return is_for_people() && has_header_; }
  bool is_json() const { return style_ == Style::kJson; }

  // One cell for each of the columns given to the constructor.
  void add(const Cells& cells);
  void add_fields(const Fields& row);
  // With --json, in place of a row. It is printed at once, with no byte that a terminal would act
  // on.
  void add_json(const std::string& object);

  void print();
  template <typename Items, typename ToFields, typename ToJson>
  void print(const Items& items, const ToFields& to_fields, const ToJson& to_json) {
    for (const auto& item : items) {
      if (is_json()) add_json(to_json(item));
      if (!is_json()) add_fields(to_fields(item));
    }
    print();
  }
  // Prints the rows so far and forgets them, unless they are to be aligned.
  void print_early();

  // What is shown, for a page.
  Strings header() const;
  Column::Content content_of(size_t field) const { return columns_[fields_[field].column].content; }
  const std::vector<Strings>& rows() const { return rows_; }

 private:
  enum class Style { kAligned, kDelimited, kCsv, kJson };
  struct Field {
    size_t column;
    int width;  // 0 fits the content; negative aligns to the left
  };

  Field parse_field(const std::string& text) const;
  std::string spelled(const Cell& cell, Column::Content content) const;
  void print_aligned() const;
  void print_separated(const Strings& row) const;

  std::vector<Column> columns_;
  std::vector<Field> fields_;
  std::vector<Strings> rows_;
  Style style_ = Style::kAligned;
  std::string delimiter_;
  bool trailing_delimiter_;
  bool has_header_;
  bool lists_fields_;
  bool wants_numbers_;
  bool is_for_reading_ = false;  // so 3h 12m and 1,200, which would trip a script
  bool has_unsummable_ = false;
  bool has_json_ = false;
};

// For an answer that has no table.
void print_json_array(const Strings& objects);

// JSON with DEL, C1 controls and text-direction codes escaped; its value is unchanged.
std::string terminal_safe_json(std::string_view json);

}  // namespace gpuidx::cli
