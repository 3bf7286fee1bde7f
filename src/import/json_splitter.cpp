#include "import/json_splitter.h"

#include <utility>

namespace gpuidx {
namespace {

constexpr size_t kMaxWrapperHead = 1 << 16;
constexpr size_t kMaxBadInARow = 1000;
constexpr size_t kDeepestList = 3;  // hits.hits

// Of the string that opens at `at`, or else of the line.
size_t closing_quote(std::string_view line, size_t at) {
  while (++at < line.size() && line[at] != '"') at += line[at] == '\\' ? 1 : 0;
  return at;
}

}  // namespace

void JsonSplitter::add_line(std::string_view line, size_t number) {
  bad_in_a_row_ = 0;
  // A damaged value must not swallow the records on the lines after it.
  if (!is_between_values() && starts_with(line, "{\"") &&
      (ends_with(trim(line), "}") || ends_with(trim(line), "},"))) {
    end_value();
  }
  Cursor in{line, number};
  for (; in.at < line.size(); ++in.at) {
    if (is_between_values()) {
      step_between_values(in);
    } else {
      step_in_value(in);
    }
  }
  if (!is_between_values()) keep(line.substr(in.kept));
  if (!may_span_lines_) return end_open_values();
  if (!is_between_values()) keep("\n");
}

void JsonSplitter::step_between_values(Cursor& in) {
  const char c = in.line[in.at];
  in.kept = in.at;
  if (c == ' ' || c == ',' || c == '\t' || c == '\r') return;
  if (c == '{' || c == '[') {
    open_text().line = in.number;
    if (depth_ == 0) may_span_lines_ = c == '[' || trim(in.rest()).empty();
    if (depth_++ == 0 && c == '[') list_depth_ = 1;
  } else if (depth_ == 0) {
    read(in.number, [&] { read_record(in.line.substr(in.at)); });  // the parser says what is wrong
    in.at = in.line.size();
  } else if (c == ']') {
    --depth_;
    list_depth_ = 0;
  } else {
    if (!std::exchange(in.has_stray, true))
      out().sink.bad("a record must be a JSON object", in.number);
    if (c == '"') in.at = closing_quote(in.line, in.at);
  }
}

void JsonSplitter::step_in_value(Cursor& in) {
  const char c = in.line[in.at];
  if (c == '"') {
    in.at = closing_quote(in.line, in.at);
  } else if (c == '{' || c == '[') {
    if (++depth_ > kDeepestList || c == '{' || list_depth_ != 0 || has_list_) return;
    keep_through(in);
    if (!starts_list()) return;
    has_list_ = true;
    list_depth_ = depth_;
    may_span_lines_ |= trim(in.rest()).empty();
  } else if ((c == '}' || c == ']') && --depth_ == list_depth_) {
    keep_through(in);
    end_value();
  }
}

void JsonSplitter::keep_through(Cursor& in) {
  keep(in.line.substr(in.kept, in.at + 1 - in.kept));
  in.kept = in.at + 1;
}

void JsonSplitter::end_open_values() {
  if (list_depth_ != 0) {
    if (!is_between_values()) end_value();
    out().sink.bad("the list of records is not closed, so some may be missing", outer_.line);
    outer_ = {};
    depth_ = list_depth_ = 0;
    has_list_ = false;
  }
  if (depth_ != 0) end_value();
}

void JsonSplitter::keep(std::string_view bytes) {
  Text& text = open_text();
  text.is_too_long |= text.bytes.size() + bytes.size() > kMaxJsonRecord;
  if (!text.is_too_long) text.bytes += bytes;
}

// Whether the bracket just kept follows the name of a list of records.
bool JsonSplitter::starts_list() const {
  std::string_view head = outer_.bytes;
  if (outer_.is_too_long || head.size() > kMaxWrapperHead) return false;
  head = head.substr(0, head.find_last_not_of(" \t\n:", head.size() - 2) + 1);
  const bool is_named = ends_with(head, "\"hits\"") || (depth_ == 2 && ends_with(head, "\"jobs\""));
  return is_named && head.find("\"jobid\"") == head.npos;
}

void JsonSplitter::end_value() {
  depth_ = list_depth_;
  const bool is_wrapper = list_depth_ == 0 && std::exchange(has_list_, false);
  const Text text = std::exchange(open_text(), {});
  read(text.line, [&] {
    if (text.is_too_long) fail("a record is longer than {} MiB", kMaxJsonRecord >> 20);
    if (is_wrapper) return read_wrapper(text.bytes);
    read_record(text.bytes);
  });
}

void JsonSplitter::read(size_t line, const std::function<void()>& body) {
  bad_in_a_row_ = out().read(line, body) ? 0 : bad_in_a_row_ + 1;
  if (bad_in_a_row_ < kMaxBadInARow) return;
  throw BadFile(line, fmt::format("{} values in a row are no records", kMaxBadInARow));
}

}  // namespace gpuidx
