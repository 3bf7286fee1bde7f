#pragma once

#include "cluster/viewer.h"
#include "store/reader.h"

namespace gpuidx {

// A store as one person may see it. This is the only place where that is decided.
class PrivateView : public Reader {
 public:
  // `running` gives the jobs that are not in the store yet; it is called once at most.
  PrivateView(Reader& store, Viewer viewer, std::function<std::vector<Run>()> running)
      : store_(store), viewer_(std::move(viewer)), ask_running_(std::move(running)) {}

  void runs(const RunFilter& filter, Detail detail, const RunVisitor& visit) override;
  void records(Kind kind, const RecordFilter& filter, const RecordVisitor& visit) override;
  bool shows_everyone() override { return viewer_.sees_all; }

 private:
  void job_records(Kind kind, RecordFilter filter, const RecordVisitor& visit);

  Reader& store_;
  Viewer viewer_;
  std::function<std::vector<Run>()> ask_running_;
  std::optional<std::vector<Run>> running_;
};

}  // namespace gpuidx
