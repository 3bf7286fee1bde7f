#include "import/history_parser.h"

#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <cstring>

namespace gpuidx {
namespace {

constexpr size_t kMaxImportLine = size_t{256} << 20;
constexpr size_t kMaxPreamble = 100;

constexpr const char* kUnknownContent =
    "neither JSON nor the header of sacct's output, which must have JobID or JobIDRaw, nor what "
    "scontrol or jobcomp/filetxt write; if it is sacct -P without a header, give --columns";

}  // namespace

HistoryParser::HistoryParser(std::string cluster, HistorySink sink, Strings columns)
    : out_{std::move(cluster), std::move(sink)}, columns_(std::move(columns)) {}

void HistoryParser::read_file(const std::string& path) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(
      path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) throw BadFile(0, std::strerror(errno));
  std::string block(size_t{1} << 16, '\0');
  std::string line;
  for (int size = 0; (size = gzread(file.get(), block.data(), block.size())) > 0;) {
    std::string_view rest(block.data(), size);
    for (size_t end = 0; (end = rest.find('\n')) != rest.npos; rest.remove_prefix(end + 1)) {
      add_line(line.append(rest.substr(0, end)));
      line.clear();
    }
    if (line.append(rest).size() > kMaxImportLine) {
      throw BadFile(line_ + 1, fmt::format("the line is longer than {} MiB", kMaxImportLine >> 20));
    }
  }
  int code = Z_OK;
  const char* reason = gzerror(file.get(), &code);  // it names the path
  if (code != Z_OK) throw BadFile(line_ + 1, fmt::format("cannot read {}", reason));
  finish(line);
}

void HistoryParser::add_line(std::string_view line) {
  line = without_bom(line);  // not only on the first line, since files get joined
  while (ends_with(line, "\r")) line.remove_suffix(1);
  if (line_ == 0 && line.find('\r') != line.npos) {  // a Mac's spreadsheet ends lines with CR alone
    for (size_t end = 0; end != line.npos; line.remove_prefix(end + 1)) {
      end = line.find('\r');
      add_line(line.substr(0, end));
    }
    return;
  }
  ++line_;
  if (!reader_ && !trim(line).empty()) choose_reader(line);
  if (reader_) reader_->add_line(line, line_);
}

void HistoryParser::finish(std::string_view after_last_line_break) {
  std::string_view rest = after_last_line_break;
  if (const size_t end = rest.rfind('\r'); line_ == 0 && end != rest.npos) {
    add_line(rest.substr(0, end));
    rest.remove_prefix(end + 1);
  }
  out_.is_at_open_end = !trim(rest).empty() && !ends_with(rest, "\r");
  if (!rest.empty()) add_line(rest);
  if (!reader_ && preamble_.empty()) {
    throw BadFile(0, "it is empty; see whether the command that wrote it failed");
  }
  if (!reader_) throw BadFile(preamble_[0], kUnknownContent);
  if (std::exchange(out_.is_at_open_end, false) && reader_->misses_cuts()) {
    out_.sink.warn(
        "no line break ends the file, so its last value may be cut short; if so, import the whole "
        "file to mend it",
        line_);
  }
  reader_->finish();
}

void HistoryParser::choose_reader(std::string_view line) {
  if (line.find('\0') != line.npos) throw BadFile(line_, "this is not UTF-8 text");
  reader_ = json_reader(line, out_);
  const char* fault = reader_ ? "not JSON" : "not like the lines after it";
  line = line.substr(0, kMaxTextRecord);
  if (!reader_) reader_ = filetxt_reader(line, out_);
  if (!reader_) {
    reader_ = scontrol_reader(line, out_);
    if (!reader_) reader_ = aligned_reader(previous_, line, out_);
    if (!reader_) reader_ = sacct_reader(line, out_);
    if (reader_) return;  // what came before was a title
    reader_ = columns_.empty() ? xdmod_reader(line, out_) : headerless_reader(columns_, line, out_);
  }
  if (reader_) {
    for (const size_t earlier : preamble_) out_.sink.bad(fault, earlier);
    return;
  }
  preamble_.push_back(line_);
  previous_ = line;
  if (preamble_.size() > kMaxPreamble) finish();
}

}  // namespace gpuidx
