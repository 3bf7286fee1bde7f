#include "support/delivered.h"

#include <fmt/core.h>

namespace gpuidx::test {
namespace {

std::string query_index(const std::string& url, const std::string& query,
                        const std::string& filter) {
  return output_of(
      fmt::format("curl -s -o /dev/null -XPOST '{0}/_refresh'; curl -sS "
                  "'{0}/_search?size=10000&q={1}' | jq -rc {2}",
                  url, query, shell_quote("[.hits.hits[]?._source] | " + filter)));
}

}  // namespace

std::string query_jobs(const std::string& index_url, const std::string& filter) {
  return query_index(index_url, "*", filter);
}

std::string query_gpu_documents(const std::string& index_url, const std::string& filter) {
  return query_index(opensearch_url() + "/gpuidx-gpus-*",
                     "job_index.keyword:%22" + index_url.substr(index_url.rfind('/') + 1) + "%22",
                     filter);
}

std::string query_history(const Cluster& cluster, const std::string& filter) {
  return output_of(fmt::format("find {} -name '*.ndjson' -exec cat {{}} + | jq -src {}",
                               cluster.path("state/gpuidx/history"),
                               shell_quote("map(select(.run_id)) | " + filter)));
}

std::string prolog_gpu_ids(const Cluster& cluster, const std::string& job) {
  Strings ids;
  for (const auto& [node, indices] : cluster.prolog_gpus(job)) {
    for (const std::string_view index : split(indices, ',')) {
      ids.push_back(fmt::format("{}_gpu{}", node, index));
    }
  }
  std::sort(ids.begin(), ids.end());
  return join(ids, " ");
}

Logger LogLines::logger() const {
  return [shared = shared_](Severity /*severity*/, const std::string& line) {
    const std::lock_guard lock(shared->mutex);
    shared->lines.push_back(line);
  };
}

Strings LogLines::lines() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->lines;
}

size_t LogLines::count(std::string_view part) const { return count_lines_with(lines(), part); }

size_t count_lines_with(const Strings& lines, std::string_view part) {
  return std::count_if(lines.begin(), lines.end(), [&](const std::string& line) {
    return line.find(part) != std::string::npos;
  });
}

}  // namespace gpuidx::test
