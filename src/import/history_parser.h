#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "import/sacct_columns.h"
#include "record/record.h"

namespace gpuidx {

// The rest of the file cannot be read.
struct BadFile : Error {
  BadFile(size_t number, const std::string& reason) : Error(reason), line(number) {}
  size_t line;
};

// What a HistoryParser finds. Lines count from 1.
struct HistorySink {
  std::function<void(Record, size_t line)> record;
  std::function<void(const std::string& reason, size_t line)> bad;
  std::function<void()> unfinished;
};

// Reads one file, line by line: our records, the stock plugin's documents, search results that
// hold either, or `sacct -P` output. Its first lines decide which.
class HistoryParser {
 public:
  // `cluster` serves for runs that name none.
  HistoryParser(std::string cluster, HistorySink sink);

  // These throw BadFile.
  void add_line(std::string_view line);
  void finish();

 private:
  void add_first_line(std::string_view line);
  bool take_header(std::string_view line);
  void add_json_line(std::string_view line);
  void add_json_text(std::string_view text, size_t line);
  void add_json_value(const json::Value& value, size_t line);
  void add_sacct_line(std::string_view line);
  void add_sacct_row(Strings cells, size_t line);
  void add_record(Record record, size_t line);
  void give_up_pending();

  std::string cluster_;
  HistorySink sink_;
  size_t line_ = 0;
  bool is_json_ = false;
  std::optional<SacctColumns> layout_;
  std::vector<size_t> preamble_;  // lines before the first that shows what the file is
  std::string pending_;           // the start of a value or row that spans lines
  size_t pending_line_ = 0;
};

}  // namespace gpuidx
