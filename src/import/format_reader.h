#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"
#include "import/sacct_row.h"
#include "record/record.h"

namespace gpuidx {

// The rest of the file cannot be read.
struct BadFile : Error {
  BadFile(size_t number, const std::string& reason) : Error(reason), line(number) {}
  size_t line;
};

// What is found in a file. Lines count from 1.
struct HistorySink {
  std::function<void(Record, size_t line)> record;
  std::function<void(const std::string& reason, size_t line)> bad;
  std::function<void()> unfinished;
  std::function<void(const std::string& doubt, size_t line)> warn;
};

// Where a reader puts what it finds, with the checks that every format needs.
struct HistoryOutput {
  std::string cluster;  // for runs that name none
  HistorySink sink;
  bool is_at_open_end = false;     // no line break follows the line that is being read
  std::vector<Record> found = {};  // not yet given to the sink

  // Hands on what `body` adds. If that throws Error, the line is bad, and false is returned. A
  // BadFile, like any failure of the sink, is thrown on.
  bool read(size_t line, const std::function<void()>& body);

  // These are for the body.
  const std::string& default_cluster() const;
  void add(Record record);
  void add(SacctRow row);
};

// Reads the lines of one format. Both calls throw BadFile.
class FormatReader {
 public:
  explicit FormatReader(HistoryOutput& out) : out_(out) {}
  virtual ~FormatReader() = default;

  virtual void add_line(std::string_view line, size_t number) = 0;
  virtual void finish() = 0;

  // Whether a line that was cut short can look whole.
  virtual bool misses_cuts() const { return false; }

 protected:
  HistoryOutput& out() const { return out_; }

 private:
  HistoryOutput& out_;
};

// Of a row or record in any format but JSON.
constexpr size_t kMaxTextRecord = size_t{8} << 20;

// Each of these gives a reader if the line can be the first of its format, and otherwise null.
using MaybeReader = std::unique_ptr<FormatReader>;
MaybeReader json_reader(std::string_view line, HistoryOutput& out);
MaybeReader filetxt_reader(std::string_view line, HistoryOutput& out);
MaybeReader scontrol_reader(std::string_view line, HistoryOutput& out);
MaybeReader sacct_reader(std::string_view header, HistoryOutput& out);
MaybeReader xdmod_reader(std::string_view line, HistoryOutput& out);
MaybeReader headerless_reader(const Strings& columns, std::string_view line, HistoryOutput& out);
// The dashes are the first line that this one is to be given.
MaybeReader aligned_reader(std::string_view header, std::string_view dashes, HistoryOutput& out);

}  // namespace gpuidx
