#include "delivery/stock_backlog.h"

#include <arpa/inet.h>
#include <fcntl.h>

#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "record/run_json.h"
#include "spool/framing.h"

namespace gpuidx {
namespace {

// A big-endian count, then each record as a big-endian length and that many bytes, the last a NUL.
void for_each_text(const std::string& path, const std::function<void(std::string_view)>& visit) {
  const File file(path, O_RDONLY);
  const uint64_t file_size = file.size();
  uint64_t offset = 0;
  uint32_t count = 0;
  uint32_t taken = 0;
  const auto read_bytes = [&](size_t size) {
    if (size > file_size - offset || size > spool::kMaxPayload) {
      fail("{} is damaged after {} of its {} records", path, taken, count);
    }
    return file.read_at(std::exchange(offset, offset + size), size);
  };
  const auto read_number = [&] {
    uint32_t number = 0;
    read_bytes(sizeof number).copy(reinterpret_cast<char*>(&number), sizeof number);
    return ntohl(number);
  };
  if (file_size > 0) count = read_number();
  for (; taken < count; ++taken) {
    const std::string text = read_bytes(read_number());
    visit(std::string_view(text).substr(0, text.find('\0')));
  }
}

}  // namespace

void read_stock_backlog(const std::string& path, const std::string& cluster, bool keep_scripts,
                        const std::function<void(const std::string&)>& visit) {
  std::vector<Run> resizes;
  const auto take = [&](std::string_view text) {
    const std::string line = printable(trim(text), "\\u00");
    Run run;
    try {
      run = run_from_json(json::parse(line), cluster);
    } catch (const Error&) {
      if (!line.empty()) visit(line);
      return;
    }
    if (!keep_scripts) run.drop_carried("script");
    if (run.state != State::kResizing) return visit(run_to_json(run));
    resizes.push_back(std::move(run));
  };
  std::string damage;
  try {
    for_each_text(path, take);
  } catch (const Error& error) {
    damage = error.what();
  }
  chain_stock_resizes(resizes);
  for (const Run& run : resizes) visit(run_to_json(run));
  if (!damage.empty()) throw Error(damage);
}

}  // namespace gpuidx
