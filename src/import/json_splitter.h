#pragma once

#include "import/format_reader.h"

namespace gpuidx {

constexpr size_t kMaxJsonRecord = size_t{64} << 20;

// Cuts lines of JSON into the texts of single records, so that a long list is never held as a
// whole. It only counts brackets; whether a text is JSON is for the parser to say.
class JsonSplitter : public FormatReader {
 public:
  using FormatReader::FormatReader;

  void add_line(std::string_view line, size_t number) override;
  void finish() override { end_open_values(); }

 protected:
  // These throw Error for a bad text. A wrapper is an object with a list of "hits" or "jobs", after
  // its records and without them.
  virtual void read_record(std::string_view text) = 0;
  virtual void read_wrapper(std::string_view text) = 0;

 private:
  struct Text {
    std::string bytes;
    size_t line = 0;
    bool is_too_long = false;
  };

  struct Cursor {
    std::string_view line;
    size_t number = 0;
    size_t at = 0;
    size_t kept = 0;  // where the open value's bytes begin that are not yet in its Text
    bool has_stray = false;

    std::string_view rest() const { return line.substr(at + 1); }
  };

  void step_between_values(Cursor& in);
  void step_in_value(Cursor& in);
  void keep_through(Cursor& in);
  bool is_between_values() const { return depth_ == list_depth_; }
  Text& open_text() { return list_depth_ == 0 ? outer_ : item_; }
  void keep(std::string_view bytes);
  bool starts_list() const;
  void end_value();
  void end_open_values();
  void read(size_t line, const std::function<void()>& body);

  Text outer_;  // a value at the top
  Text item_;   // one in its list
  size_t depth_ = 0;
  size_t list_depth_ = 0;    // 0 outside a list of records
  size_t bad_in_a_row_ = 0;  // on one line
  bool has_list_ = false;
  bool may_span_lines_ = false;
};

}  // namespace gpuidx
