#include "query/usage_records.h"

#include <map>

namespace gpuidx {
namespace {

// A piece is made as long as gives about this many sums and records, and is cut at the larger
// number.
constexpr size_t kUsualPiece = 55000;
constexpr size_t kLargestPiece = 90000;
constexpr Time kFirstPiece = 2 * kDay;
constexpr Time kShortestPiece = kHour;

// Up to this many jobs, naming them is quicker than going through all.
constexpr size_t kMaxNamedJobs = 50000;
constexpr size_t kRunsReadAtOnce = 2000;

// Open stretches come first, so that one which closes meanwhile is seen at least once.
void read_into(UsageIndex& index, Reader& store, const RecordFilter& filter,
               std::initializer_list<Kind> kinds = {Kind::kLatestUsage, Kind::kUsage}) {
  for (const Kind kind : kinds) {
    store.records(kind, filter, [&](const auto& record) { index.add(usage_from_json(record)); });
  }
}

// Whether the filter could take a job that is known only by such usage.
bool could_stand_in(const RunFilter& filter, const Usage& usage) {
  Run run;
  run.cluster = usage.cluster;
  run.jobid = usage.jobid;
  run.username = usage.username;
  run.start = usage.start;
  run.end = usage.end;
  run.gpu_alloc = holds_of({usage.gpu});
  return filter.matches(run);
}

class UsageReader {
 public:
  UsageReader(RunQuery& query, const std::vector<Time>& edges, const UsageJoin& join)
      : query_(query), filter_(query.filter()), store_(query.store()), edges_(edges), join_(join) {
    records_ = {filter_.window, filter_.clusters, sums() ? filter_.nodes : NameSet()};
  }

  void run() {
    if (!narrow()) return;
    if (listed_) {
      read_into(index_, store_, records_);
      visit_runs({});
    } else {
      read_in_pieces();
    }
    visit_stand_ins();
    visit_put_off();
  }

 private:
  struct TooLarge {};

  bool sums() const { return !edges_.empty(); }
  bool wants_all_runs() const { return join_.reach != UsageJoin::kMeasured; }
  bool wants_stand_ins() const { return join_.reach == UsageJoin::kStandIns; }

  // Names the jobs that the filter picks, and their time. False if there are none.
  bool narrow() {
    const bool needs_search = wants_stand_ins() && filter_.jobs.empty() &&
                              (!filter_.users.empty() || !filter_.picks_runs());
    const bool picks =
        filter_.picks_runs() || !filter_.gpus.empty() || (!sums() && !filter_.nodes.empty());
    if (!picks || (sums() && needs_search)) {
      if (wants_stand_ins()) query_.refuse_unknown_names();
      return true;
    }
    Window span = kNoTime;
    if (!sums()) listed_.emplace();
    query_.for_each(join_.detail, [&](const Run& run) {
      if (listed_) listed_->push_back(run);
      if (listed_ || records_.jobids.size() <= kMaxNamedJobs) records_.jobids.insert(run.jobid);
      if (run.start != 0) span.widen(run.start, run.end);
    });
    for (const JobSelector& job : filter_.jobs) records_.jobids.insert(job.id);
    if (needs_search) name_jobs_with_usage();
    if (records_.jobids.empty()) return false;
    Window& window = records_.window;
    if (listed_) {
      window = {std::min(span.from, window.from), std::max(span.to, window.to)};
      return true;
    }
    if (records_.jobids.size() > kMaxNamedJobs) records_.jobids.clear();
    if (!wants_stand_ins())
      window = {std::max(span.from, window.from), std::min(span.to, window.to)};
    return window.from <= window.to;
  }

  void name_jobs_with_usage() {
    RecordFilter search{filter_.window, filter_.clusters, filter_.nodes};
    for (const Gpu& gpu : filter_.gpus) search.nodes.insert(gpu.node);
    const auto note = [&](const Usage& usage) {
      if (could_stand_in(filter_, usage)) records_.jobids.insert(usage.jobid);
    };
    const auto read = [&](const json::Value& record) { note(usage_from_json(record)); };
    if (filter_.window.to > now() - kDay) store_.records(Kind::kLatestUsage, search, read);
    const Window extent = store_.usage_extent();
    if (extent.from <= extent.to) store_.usage_sums(search, {{}, kEndOfTime - 1, true}, note, read);
  }

  // The first piece also has all that came before it, and the last all that comes after.
  void read_in_pieces() {
    const Window whole = records_.window;
    read_into(index_, store_, records_, {Kind::kLatestUsage});
    const Window extent = store_.usage_extent();
    if (!whole.touches(extent.from, extent.to) || extent.from > extent.to) return visit_runs({});
    RecordFilter at_start = records_;
    at_start.window.to = whole.from;
    if (extent.from < whole.from) read_into(index_, store_, at_start, {Kind::kUsage});
    const Time first = std::max(whole.from, extent.from);
    const Time last = std::min({whole.to, extent.to, now()});
    Time length = kFirstPiece;
    for (Time from = first; from != kEndOfTime;) {
      const Time edge = sums() ? *std::upper_bound(edges_.begin(), edges_.end() - 1, from) : last;
      Time to = std::min(from + length, edge);
      if (to >= last) to = kEndOfTime;
      const auto size = read_piece({from, std::min(to - 1, whole.to)}, sums() ? edge : 0,
                                   length > kShortestPiece ? kLargestPiece : SIZE_MAX);
      const Time fitting = size ? length * kUsualPiece / (*size + 1) : length / 4;
      length = std::max(kShortestPiece, std::min({fitting, 2 * length, last - from}));
      if (!size) continue;
      visit_runs({from == first ? 0 : from, to});
      from = to;
    }
  }

  // The records that start within `starts`. Returns how many sums and records that made, or
  // nothing, with nothing kept, if they were more than `most`.
  std::optional<size_t> read_piece(const Window& starts, Time summed_until, size_t most) {
    RecordFilter filter = records_;
    filter.window = starts;
    UsageIndex piece;
    const auto add = [&](const Usage& usage) {
      piece.add(usage);
      if (piece.size() > most) throw TooLarge();
    };
    try {
      store_.usage_sums(filter, {starts, summed_until, wants_stand_ins() && !filter_.users.empty()},
                        add, [&](const json::Value& record) { add(usage_from_json(record)); });
    } catch (const TooLarge&) {
      return std::nullopt;
    }
    const size_t size = piece.size();
    index_.take_from(std::move(piece));
    return size;
  }

  // Those that ended in the piece, whose usage has now all been read.
  void visit_runs(const Window& piece) {
    if (index_.size() == 0 && !wants_all_runs()) return;
    std::map<UsageIndex::Job, bool> goes_on;
    const auto take = [&](const Run& run) {
      if (piece.from != 0 && run.end <= piece.from) return;
      if (index_.has_job(run)) goes_on[{run.jobid, run.cluster}] |= run.end > piece.to;
      if (run.end <= piece.to) visit(run, index_);
    };
    if (listed_) {
      for (const Run& run : *listed_) take(run);
    } else {
      RunFilter runs = query_.stored_filter();
      const Window wanted = wants_all_runs() ? Window() : index_.span();
      runs.window.from = std::max({runs.window.from, piece.from, wanted.from});
      runs.window.to = std::max(runs.window.from, std::min({runs.window.to, piece.to, wanted.to}));
      store_.runs(runs, join_.detail, take);
      for (const Run& run : query_.running()) take(run);
    }
    index_.remove_if([&](const Usage& usage) {
      if (usage.end > piece.to) return false;
      const auto job = goes_on.find({usage.jobid, usage.cluster});
      if (job != goes_on.end()) return !job->second;
      if (wants_stand_ins() && (listed_ || could_stand_in(filter_, usage))) runless_.add(usage);
      return true;
    });
  }

  void visit(const Run& run, const UsageIndex& index) {
    if (!wants_all_runs() && !index.has_job(run)) return;
    if (!needs_records(run, index)) return join_.visit(run, index);
    put_off_.push_back(run);
    if (put_off_.size() == kRunsReadAtOnce) visit_put_off();
  }

  bool needs_records(const Run& run, const UsageIndex& index) const {
    const Window& read = records_.window;
    if (!sums()) return run.elapsed() > 0 && (run.start < read.from || run.end > read.to);
    if (!index.has_job(run)) return false;
    for (const HeldGpu& held : index.gpus_of(run)) {
      for (const UsagePart& part : held.parts) {
        if (part.usage->form != Usage::kRecord && !held.takes_whole(part)) return true;
      }
    }
    return run.suspended_seconds > 0;
  }

  void visit_put_off() {
    const UsageIndex index = read_usage(store_, put_off_);
    for (const Run& run : std::exchange(put_off_, {})) join_.visit(run, index);
  }

  void name_owners(std::map<UsageIndex::Job, Run>& stand_ins) {
    RecordFilter nameless{kNoTime, filter_.clusters};
    for (const auto& [job, run] : stand_ins) {
      if (!run.username.empty()) continue;
      nameless.jobids.insert(run.jobid);
      nameless.window.widen(run.start, run.end);
    }
    const auto name = [&](const Usage& usage) {
      const auto found = stand_ins.find({usage.jobid, usage.cluster});
      if (found != stand_ins.end() && found->second.username.empty())
        found->second.username = usage.username;
    };
    if (!nameless.jobids.empty())
      store_.usage_sums(nameless, {{}, kEndOfTime - 1, true}, name,
                        [](const auto& /*read already*/) {});
  }

  // Not for jobs whose runs the filter merely left out.
  void visit_stand_ins() {
    std::map<UsageIndex::Job, Run> stand_ins = runless_.stand_ins();
    if (stand_ins.empty()) return;
    const auto rule_out = [&](const Run& run) {
      const auto found = stand_ins.find({run.jobid, run.cluster});
      // An old job may have had the same id.
      if (found != stand_ins.end() &&
          Window{run.start - kDay, run.end + kDay}.touches(found->second.start, found->second.end))
        stand_ins.erase(found);
    };
    RunFilter anytime;
    for (const auto& [job, run] : stand_ins) anytime.jobs.push_back({run.jobid, {}, std::nullopt});
    store_.runs(anytime, Detail::kBrief, rule_out);
    if (const auto& live = query_.live())
      std::for_each(live->runs.begin(), live->runs.end(), rule_out);
    name_owners(stand_ins);
    for (const auto& [job, run] : stand_ins) {
      if (filter_.matches(run)) visit(run, runless_);
    }
  }

  RunQuery& query_;
  const RunFilter& filter_;
  Reader& store_;
  const std::vector<Time>& edges_;
  const UsageJoin& join_;
  RecordFilter records_;
  std::optional<std::vector<Run>> listed_;  // if they are few enough to be one piece
  UsageIndex index_;                        // of the runs that have not been visited
  UsageIndex runless_;
  std::vector<Run> put_off_;
};

}  // namespace

void join_usage(RunQuery& query, const std::vector<Time>& edges, const UsageJoin& join) {
  query.warn_if_pruned(Kind::kUsage);
  UsageReader(query, edges, join).run();
}

UsageIndex read_usage(Reader& store, const std::vector<Run>& runs) {
  RecordFilter filter{kNoTime};
  for (const Run& run : runs) {
    if (run.gpu_alloc && run.gpu_alloc->empty()) continue;
    filter.clusters.insert(run.cluster);
    filter.jobids.insert(run.jobid);
    filter.window.widen(run.start, run.is_live() ? kEndOfTime : run.end);
  }
  return filter.jobids.empty() ? UsageIndex() : read_usage(store, filter);
}

UsageIndex read_usage(Reader& store, const RecordFilter& filter) {
  UsageIndex index;
  read_into(index, store, filter);
  return index;
}

}  // namespace gpuidx
