#include "import/json_splitter.h"

#include <fmt/core.h>

#include <utility>

#include "base/text.h"

namespace gpuidx {
namespace {

constexpr size_t kMaxWrapperHead = 1 << 16;

// Of the string that opens at `at`, or else of the line.
size_t closing_quote(std::string_view line, size_t at) {
  while (++at < line.size() && line[at] != '"') at += line[at] == '\\' ? 1 : 0;
  return at;
}

}  // namespace

void JsonSplitter::add_line(std::string_view line, size_t number) {
  // A damaged value must not swallow the records on the lines after it.
  if (!is_between_values() && starts_with(line, "{\"") &&
      (ends_with(trim(line), "}") || ends_with(trim(line), "},"))) {
    end_value();
  }
  size_t kept = 0;
  bool has_stray = false;
  for (size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (is_between_values()) {
      kept = i;
      if (c == ' ' || c == ',' || c == '\t' || c == '\r') continue;
      if (depth_ == 0 && c != '{' && c != '[') return visit_.record(line.substr(i), number);
      if (c == '{' || c == '[') {
        open_text().line = number;
        if (depth_ == 0) may_span_lines_ = c == '[' || trim(line.substr(i + 1)).empty();
        if (depth_++ == 0 && c == '[') list_depth_ = 1;
      } else if (c == ']') {
        --depth_;
        list_depth_ = 0;
      } else {
        if (!std::exchange(has_stray, true)) visit_.bad("a record must be a JSON object", number);
        if (c == '"') i = closing_quote(line, i);
      }
    } else if (c == '"') {
      i = closing_quote(line, i);
    } else if (c == '{' || c == '[') {
      if (++depth_ > 3 || c == '{' || list_depth_ != 0 || has_list_) continue;
      keep(line.substr(kept, i + 1 - kept));
      kept = i + 1;
      if (!starts_list()) continue;
      has_list_ = true;
      list_depth_ = depth_;
      may_span_lines_ |= trim(line.substr(kept)).empty();
    } else if ((c == '}' || c == ']') && --depth_ == list_depth_) {
      keep(line.substr(kept, i + 1 - kept));
      end_value();
    }
  }
  if (!is_between_values()) keep(line.substr(kept));
  if (!may_span_lines_) return finish();
  if (!is_between_values()) keep("\n");
}

void JsonSplitter::finish() {
  if (list_depth_ != 0) {
    if (!is_between_values()) end_value();
    visit_.bad("the list of records is not closed, so some may be missing", outer_.line);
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
  if (text.is_too_long) {
    return visit_.bad(fmt::format("a record is longer than {} MiB", kMaxJsonRecord >> 20),
                      text.line);
  }
  (is_wrapper ? visit_.wrapper : visit_.record)(text.bytes, text.line);
}

}  // namespace gpuidx
