#pragma once

#include <map>
#include <optional>

#include "store/elastic/search.h"
#include "store/reader.h"

namespace gpuidx::elastic {

// One question's pass over the job index, which visits each matching run once.
class RunScan {
 public:
  // `unnamed_cluster` gives the cluster of stock documents that name none.
  RunScan(const Search& jobs, const RunFilter& filter, Detail detail, const RunVisitor& visit,
          WarningSink warn, std::function<std::string()> unnamed_cluster);

  void own_records(const Clause& query);
  void stock_documents(const Clause& query);

 private:
  std::optional<Run> read(const json::Value& hit, bool is_stock);
  std::map<std::string, std::string> best_indices(const NameSet& run_ids) const;
  void finish_job(std::vector<Run>& documents, std::vector<Run>& matching) const;
  void visit_unless_own(std::vector<Run>& runs) const;

  const Search& jobs_;
  const RunFilter& filter_;
  Detail detail_;
  const RunVisitor& visit_;
  WarningSink warn_;
  std::function<std::string()> find_unnamed_cluster_;
  std::optional<std::string> unnamed_cluster_;
};

}  // namespace gpuidx::elastic
