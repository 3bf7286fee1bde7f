#include "query/usage_pieces.h"

#include "query/usage_records.h"

namespace gpuidx {
namespace {

// A piece is made as long as gives about this many sums and records, and is cut at the larger
// number.
constexpr size_t kUsualPiece = 55000;
constexpr size_t kLargestPiece = 90000;
constexpr Time kFirstPiece = 2 * kDay;
constexpr Time kShortestPiece = kHour;

// Stretches that are still open began within this time, and may overlap their closed copies.
constexpr Time kUnsettled = 3 * kHour;
// Up to this many jobs, naming them is quicker than going through all.
constexpr size_t kMaxNamedJobs = 50000;

// A job's last stretch ends with its Epilog, a moment after the run. So little is cut off a sum in
// proportion; for more, only the timelines tell what lay inside.
bool needs_records(const UsagePart& part) {
  const Usage& sum = *part.usage;
  const Time length = sum.end - sum.start;
  const Time outside = length - (part.span.to - part.span.from);
  return sum.form == Usage::kUnevenSum ||
         (sum.form == Usage::kSum &&
          (outside > std::min(kMinute, length / 100) || sum.sampled_seconds > length));
}

// One sum for each job and GPU.
class Sums {
 public:
  size_t size() const { return sums_.size(); }

  // A job's records mostly follow each other, for the same GPU or for the next.
  void add(const Usage& sum) {
    const auto key = std::tie(sum.jobid, sum.gpu.node, sum.gpu.index, sum.cluster);
    if (sums_.empty() || latest_->first != key) {
      const size_t before = size();
      latest_ = sums_.try_emplace(before == 0 ? sums_.end() : std::next(latest_), key, sum);
      if (size() > before) return;
    }
    latest_->second.add(sum);
  }

  // One by one, so that they are never in memory twice.
  void move_to(UsageIndex& index) {
    while (!sums_.empty()) index.add(std::move(sums_.extract(sums_.begin()).mapped()));
  }

 private:
  std::map<std::tuple<uint32_t, std::string, uint32_t, std::string>, Usage> sums_;
  decltype(sums_)::iterator latest_;
};

class PieceJoiner {
 public:
  PieceJoiner(RunQuery& query, const UsageJoin& join)
      : query_(query),
        store_(query.store()),
        join_(join),
        records_{query.filter().window, query.filter().clusters, query.filter().nodes} {}

  void run(const std::vector<Time>& edges) {
    const Time tail = now() - kUnsettled;
    const Window whole = narrow();
    if (whole.from >= whole.to) return;
    const Window extent = store_.usage_extent();
    const Window settled{std::max(whole.from, extent.from), std::min({whole.to, extent.to, tail})};
    if (extent.from < whole.from && whole.from < tail) take({0, whole.from - 1}, whole.from, 0);
    Time length = kFirstPiece;
    for (Time from = settled.from; from < settled.to;) {
      const Time edge = *std::upper_bound(edges.begin(), edges.end() - 1, from);
      const Time to = std::min({from + length, edge, settled.to});
      const auto size =
          take({from, to - 1}, from, edge, length > kShortestPiece ? kLargestPiece : SIZE_MAX);
      if (size) from = to;
      length = std::max(
          kShortestPiece,
          size ? std::min<Time>(2 * length, length * kUsualPiece / (*size + 1)) : length / 4);
      length = std::min(length, settled.to - settled.from + kShortestPiece);
    }
    if (whole.to > tail)
      take({whole.from < tail ? tail : 0, whole.to}, std::max(whole.from, tail), 0, SIZE_MAX, true);
  }

 private:
  struct TooLarge {};

  // To the jobs that the filter picks and their time, which it returns.
  Window narrow() {
    const RunFilter& filter = query_.filter();
    if (join_.visit_unmatched || (!filter.picks_runs() && filter.gpus.empty()))
      return filter.window;
    Window span{kEndOfTime, 0};
    query_.for_each(Detail::kBrief, [&](const Run& run) {
      if (run.holds().empty()) return;
      if (records_.jobids.size() <= kMaxNamedJobs) records_.jobids.insert(run.jobid);
      span = {std::min(span.from, run.start), std::max(span.to, run.end)};
    });
    if (records_.jobids.size() > kMaxNamedJobs) records_.jobids.clear();
    return {std::max(span.from, filter.window.from), std::min(span.to, filter.window.to)};
  }

  // The records that start within `starts` and last until `from` at least. Returns how many sums
  // and records that made, or nothing, with nothing visited, if they were more than `most`.
  std::optional<size_t> take(const Window& starts, Time from, Time summed_until,
                             size_t most = SIZE_MAX, bool with_latest = false) {
    records_.window = {from, std::max(from, starts.to)};
    Sums sums;
    UsageIndex index;
    UsageReading reading(index);
    if (with_latest) {
      store_.records(Kind::kLatestUsage, records_, [&](const json::Value& record) {
        if (json::time(record, "@start") >= starts.from) reading.add(record);
      });
    }
    const auto check_size = [&] {
      if (sums.size() + index.size() > most) throw TooLarge();
    };
    try {
      store_.usage_sums(
          records_, starts, summed_until,
          [&](const Usage& sum) {
            sums.add(sum);
            check_size();
          },
          [&](const json::Value& record) {
            reading.add(record);
            check_size();
          });
    } catch (const TooLarge&) {
      return std::nullopt;
    }
    reading.warn_of_unreadable();
    sums.move_to(index);
    if (!index.empty()) join_runs(index, starts);
    return index.size();
  }

  void join_runs(const UsageIndex& index, const Window& starts) {
    std::vector<Run> put_off;
    std::set<UsageIndex::Job> matched;
    const auto take_run = [&](const Run& run) {
      if (run.holds().empty() || !index.has_job(run)) return;
      if (join_.visit_unmatched) matched.emplace(run.jobid, run.cluster);
      const std::vector<HeldGpu> gpus = index.gpus_of(run);
      const auto is_unclear = [](const HeldGpu& held) {
        return std::any_of(held.parts.begin(), held.parts.end(), needs_records);
      };
      std::any_of(gpus.begin(), gpus.end(), is_unclear) ? put_off.push_back(run)
                                                        : join_.visit(run, index);
    };
    RunFilter runs = query_.stored_filter();
    runs.window = {std::max(runs.window.from, index.span().from),
                   std::min(runs.window.to, index.span().to)};
    store_.runs(runs, Detail::kBrief, take_run);
    for (const Run& run : query_.running()) take_run(run);
    if (join_.visit_unmatched) index.for_each_unless(matched, join_.visit_unmatched);
    for (size_t first = 0; first < put_off.size(); first += kRunsReadAtOnce) {
      join_records({put_off.begin() + first,
                    put_off.begin() + std::min(first + kRunsReadAtOnce, put_off.size())},
                   starts);
    }
  }

  void join_records(const std::vector<Run>& runs, const Window& starts) {
    RecordFilter filter = records_;
    filter.jobids.clear();
    for (const Run& run : runs) filter.jobids.insert(run.jobid);
    UsageIndex index;
    UsageReading reading(index);
    store_.usage_sums(
        filter, starts, 0, [](const Usage& /*none*/) {},
        [&](const json::Value& record) { reading.add(record); });
    for (const Run& run : runs) join_.visit(run, index);
  }

  static constexpr size_t kRunsReadAtOnce = 1000;

  RunQuery& query_;
  Reader& store_;
  const UsageJoin& join_;
  RecordFilter records_;
};

}  // namespace

void join_usage(RunQuery& query, const std::vector<Time>& edges, const UsageJoin& join) {
  query.warn_if_pruned(Kind::kUsage);
  PieceJoiner(query, join).run(edges);
}

}  // namespace gpuidx
