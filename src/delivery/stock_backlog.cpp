#include "delivery/stock_backlog.h"

#include <arpa/inet.h>
#include <fcntl.h>

#include <cstring>

#include "base/error.h"
#include "base/file.h"
#include "record/run_json.h"
#include "spool/framing.h"

namespace gpuidx {
namespace {

// A big-endian count, then each record as a big-endian length and that many bytes, the last a NUL.
class StateFile {
 public:
  explicit StateFile(const std::string& path) : file_(path, O_RDONLY), size_(file_.size()) {
    if (size_ > 0) count_ = read_number();
  }

  std::optional<std::string> next() {
    if (taken_ == count_) return std::nullopt;
    std::string text = read_bytes(read_number());
    text.resize(std::strlen(text.c_str()));
    ++taken_;
    return text;
  }

 private:
  std::string read_bytes(size_t size) {
    if (size > size_ - offset_ || size > spool::kMaxPayload) {
      fail("{} is damaged after {} of its {} records", file_.path(), taken_, count_);
    }
    offset_ += size;
    return file_.read_at(offset_ - size, size);
  }

  uint32_t read_number() {
    uint32_t number = 0;
    read_bytes(sizeof number).copy(reinterpret_cast<char*>(&number), sizeof number);
    return ntohl(number);
  }

  File file_;
  uint64_t size_;
  uint64_t offset_ = 0;
  uint32_t count_ = 0;
  uint32_t taken_ = 0;
};

}  // namespace

void read_stock_backlog(const std::string& path, const std::string& cluster, bool keep_scripts,
                        const std::function<void(const std::string&)>& visit) {
  StateFile file(path);
  std::vector<Run> resizes;
  std::string damage;
  while (true) {
    std::optional<std::string> text;
    try {
      text = file.next();
    } catch (const Error& error) {
      damage = error.what();
    }
    if (!text) break;
    const std::string line = printable(trim(*text), "\\u00");
    std::optional<Run> run;
    try {
      run = run_from_json(json::parse(line), cluster);
    } catch (const Error&) {
      if (!line.empty()) visit(line);
      continue;
    }
    const auto is_unwanted = [&](auto& field) { return !keep_scripts && field.key == "script"; };
    run->carried.erase(std::remove_if(run->carried.begin(), run->carried.end(), is_unwanted),
                       run->carried.end());
    if (run->state == State::kResizing) {
      resizes.push_back(std::move(*run));
    } else {
      visit(run_to_json(*run));
    }
  }
  chain_stock_resizes(resizes);
  for (const Run& run : resizes) visit(run_to_json(run));
  if (!damage.empty()) throw Error(damage);
}

}  // namespace gpuidx
