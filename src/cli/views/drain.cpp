#include "cli/views/drain.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace gpuidx::cli {

std::string cluster_option(const std::string& cluster, const std::string& local_cluster) {
  return local_cluster.empty() || cluster == local_cluster ? "" : "-M " + cluster + " ";
}

std::string drain_command(const std::string& node, const std::string& cluster,
                          const std::string& local_cluster, const std::string& reason) {
  const std::string option = cluster_option(cluster, local_cluster);
  if (!is_plain(node) || (!option.empty() && !is_plain(cluster))) return "";
  // Between single quotes csh still reads '!', and fish '\'.
  const auto is_unsafe = [](char c) {
    return c < ' ' || c > '~' || c == '\'' || c == '"' || c == '!' || c == '\\';
  };
  std::string safe = reason;
  std::replace_if(safe.begin(), safe.end(), is_unsafe, '_');
  return fmt::format("scontrol {}update NodeName={} State=DRAIN Reason='gpuidx: {}'", option, node,
                     safe);
}

}  // namespace gpuidx::cli
