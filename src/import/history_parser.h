#pragma once

#include "import/format_reader.h"

namespace gpuidx {

// Reads one file, line by line. Its first lines decide which format's reader gets it.
class HistoryParser {
 public:
  // `cluster` serves for runs that name none, and `columns` for sacct's rows without a header.
  HistoryParser(std::string cluster, HistorySink sink, Strings columns = {});
  HistoryParser(const HistoryParser&) = delete;
  HistoryParser& operator=(const HistoryParser&) = delete;

  // These throw BadFile. The file may be gzipped, and "-" is standard input.
  void read_file(const std::string& path);
  void add_line(std::string_view line);
  void finish(std::string_view after_last_line_break = "");

 private:
  void choose_reader(std::string_view line);

  HistoryOutput out_;
  Strings columns_;
  MaybeReader reader_;
  size_t line_ = 0;
  std::vector<size_t> preamble_;  // lines before the first that shows what the file is
  std::string previous_;          // the last of them
};

}  // namespace gpuidx
