#pragma once

// What a store holds, asked without our own reader.

#include <map>
#include <mutex>
#include <string>

#include "delivery/delivery.h"
#include "support/cluster.h"

namespace gpuidx::test {

// By curl: jq's `filter` on the array of all documents in the job index, or of its GPU documents.
std::string query_jobs(const std::string& index_url, const std::string& filter);
std::string query_gpu_documents(const std::string& index_url, const std::string& filter);

// jq's `filter` on the array of job records in the files of a cluster's default store.
std::string query_history(const Cluster& cluster, const std::string& filter);

// The gpu_ids that the job's latest Prologs saw, sorted as text and joined by spaces.
std::string prolog_gpu_ids(const Cluster& cluster, const std::string& job);

// Collects what a Delivery logs.
class LogLines {
 public:
  Logger logger() const;
  Strings lines() const;
  size_t count(std::string_view part) const;

 private:
  struct Shared {
    std::mutex mutex;
    Strings lines;
  };
  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

size_t count_lines_with(const Strings& lines, std::string_view part);

}  // namespace gpuidx::test
