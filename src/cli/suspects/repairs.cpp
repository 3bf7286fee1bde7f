#include "cli/suspects/repairs.h"

#include "base/error.h"
#include "base/host_list.h"
#include "base/local_time.h"

namespace gpuidx::cli {
namespace {

void add_repair(const std::string& item, const RunFilter& filter, Repairs& repairs) {
  const size_t at = item.find('@');
  const Time time = parse_local_time(at == std::string::npos ? item : item.substr(at + 1));
  if (time > now()) fail("the repair in '{}' lies in the future", item);
  std::vector<Gpu> gpus;
  Strings nodes;
  if (at == std::string::npos) {
    gpus.assign(filter.gpus.begin(), filter.gpus.end());
    if (gpus.empty()) nodes.assign(filter.nodes.begin(), filter.nodes.end());
  } else if (const std::string what = item.substr(0, at); names_gpu(what)) {
    gpus = parse_gpus(what);
  } else {
    nodes = expand_hosts(what);
  }
  if (gpus.empty() && nodes.empty()) {
    fail("'{}' does not say what was repaired; write n1:2@TIME, or give --gpu or -N", item);
  }
  for (const Gpu& gpu : gpus) repairs.gpus[gpu] = std::max(repairs.gpus[gpu], time);
  for (const std::string& node : nodes) repairs.nodes[node] = std::max(repairs.nodes[node], time);
}

}  // namespace

Repairs parse_repairs(const Strings& items, const RunFilter& filter) {
  Repairs repairs;
  // The comma list has cut n1:0,2@TIME in two, so a piece waits for the next one's time.
  const bool names_any = contains(join(items, ""), '@');
  std::string waiting;
  for (const std::string& item : items) {
    waiting += item;
    if (names_any && !contains(item, '@')) {
      waiting += ',';
      continue;
    }
    add_repair(waiting, filter, repairs);
    waiting.clear();
  }
  if (!waiting.empty()) fail("'{}' lacks its @TIME", items.back());
  return repairs;
}

}  // namespace gpuidx::cli
