#include "query/sorted_runs.h"

#include <tuple>

namespace gpuidx {
namespace {

constexpr size_t kRunsInAPack = 1024;

// Among the runs of one job. Within one second, a job that shrinks has more nodes earlier.
auto order_within_job(const Run& run) {
  return std::tuple(run.start, run.end, run.is_live(), ~run.total_nodes.value_or(0),
                    std::string_view(run.run_id));
}

}  // namespace

SortedRuns::SortedRuns(RunQuery& query, Detail detail) {
  Strings clusters;
  directory::RunEncoder encoder;
  query.for_each(detail, [&](const Run& run) {
    const auto cluster =
        std::find(clusters.begin(), clusters.end(), run.cluster) - clusters.begin();
    if (!contains(clusters, run.cluster)) clusters.push_back(run.cluster);
    const auto position = static_cast<uint32_t>(order_.size());
    order_.push_back({static_cast<uint32_t>(cluster), run.array_job_id.value_or(run.jobid),
                      run.array_task_id ? *run.array_task_id + 1 : 0, position});
    if (detail == Detail::kWhole) return whole_.push_back(run);
    if (position % kRunsInAPack == 0) {
      if (!packs_.empty()) packs_.back().rows.shrink_to_fit();
      packs_.emplace_back();
      encoder = {};
    }
    encoder.add(run, packs_.back().dictionary, packs_.back().rows);
  });
  for (const Pack& pack : packs_) decoders_.emplace_back(pack.dictionary, pack.rows);
  Run first;
  Run second;
  std::sort(order_.begin(), order_.end(), [&](const Entry& a, const Entry& b) {
    if (a.cluster != b.cluster) return clusters[a.cluster] < clusters[b.cluster];
    if (a.job != b.job || a.task != b.task)
      return std::tie(a.job, a.task) < std::tie(b.job, b.task);
    return order_within_job(run_at(a.position, first)) <
           order_within_job(run_at(b.position, second));
  });
}

const Run& SortedRuns::run_at(uint32_t position, Run& buffer) const {
  if (packs_.empty()) return whole_[position];
  decoders_[position / kRunsInAPack].read(position % kRunsInAPack, buffer);
  return buffer;
}

void SortedRuns::for_each(const RunVisitor& visit) const {
  Run buffer;
  for (const Entry& entry : order_) visit(run_at(entry.position, buffer));
}

}  // namespace gpuidx
