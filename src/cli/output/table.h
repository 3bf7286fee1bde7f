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
    kLength,  // of time, aligned as text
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

  static Cell length(Time seconds);                                       // 1-02:00:00, or seconds
  static Cell amount(double value, int decimals, std::string_view unit);  // 4.5Wh, or 4.5

  std::string text;
  std::string number;
};

using Cells = std::vector<Cell>;

// -o, -e, -n, -P, -p, --delimiter, --csv, --numbers and --json. With --json the command prints
// JsonArray.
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

  // One cell for each of the columns given to the constructor.
  void add(const Cells& cells);
  template <typename Text>
  void add(const std::vector<Text>& texts) {
    add(Cells(texts.begin(), texts.end()));
  }
  void print();
  // Prints the rows so far and forgets them, unless they are to be aligned.
  void print_early();

  // What is shown, for a page.
  std::vector<Column> shown_columns() const;
  Strings header() const;
  const std::vector<Strings>& rows() const { return rows_; }

 private:
  enum class Style { kAligned, kDelimited, kCsv };
  struct Field {
    size_t column;
    int width;  // 0 fits the content; negative aligns to the left
  };

  Field parse_field(const std::string& text) const;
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
  bool has_unsummable_ = false;
};

// Prints one array, an object a line, with no byte that a terminal would act on. Nothing is
// printed before the first add or finish, so an error never leaves what looks like an answer.
class JsonArray {
 public:
  void add(const std::string& object);
  void finish() const;

 private:
  bool empty_ = true;
};

template <typename Items, typename ToJson>
void print_json_array(const Items& items, const ToJson& to_json) {
  JsonArray array;
  for (const auto& item : items) array.add(to_json(item));
  array.finish();
}

// JSON with DEL, C1 controls and text-direction codes escaped; its value is unchanged.
std::string terminal_safe_json(std::string_view json);

}  // namespace gpuidx::cli
