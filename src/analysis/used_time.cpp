#include "analysis/used_time.h"

#include <cmath>
#include <set>

namespace gpuidx {
namespace {

// A job's last stretch ends with its Epilog, a moment after the run. No timeline is fine enough to
// say what happened in so little.
constexpr Time kSlightOverhang = 5;

UsageSlice whole_slice(const Usage& usage) {
  UsageSlice whole{usage.start, usage.end, 0, usage.idle_seconds, usage.util_mean};
  whole.sampled = usage.sampled_seconds.value_or(usage.idle_seconds.value_or(0));
  whole.sampled = std::min<double>(whole.sampled, usage.end - usage.start);
  if (!whole.idle && usage.util_max.value_or(100) < kIdleBelow) whole.idle = whole.sampled;
  if (whole.idle) whole.idle = std::min(*whole.idle, whole.sampled);
  whole.is_idle = whole.idle.value_or(-1) >= whole.sampled;
  whole.joules = usage.energy_joules.value_or(0);
  whole.metered = usage.energy_joules ? whole.sampled : 0;
  return whole;
}

// The idle time of each is the most that it can have had.
std::vector<UsageSlice> timeline_steps(const Usage& usage) {
  std::vector<UsageSlice> steps;
  for (size_t i = 0; i < usage.util_timeline.size(); ++i) {
    const auto [start, end] = usage.step_span(i);
    const int8_t percent = usage.util_timeline[i];
    if (percent == kNoSample || end <= start) continue;
    const double length = end - start;
    const double busy = usage.busy_timeline.empty() ? 0 : usage.busy_timeline[i];
    steps.push_back({start, end, length, std::max(0.0, length - busy), percent,
                     percent < kIdleBelow && busy == 0});
  }
  return steps;
}

// A mean can hide bursts of work. Where a record does not say when they were, its total of idle
// time still tells whether its quiet steps can all have been idle.
void doubt_quiet_steps(const UsageSlice& whole, std::vector<UsageSlice>& steps) {
  const double idle = whole.idle.value_or(whole.sampled);
  for (const double least_mean : {1.0, 0.0}) {
    double quiet = 0;
    for (const UsageSlice& step : steps) quiet += step.is_idle ? step.sampled : 0;
    if (std::round(quiet) <= std::round(idle)) return;
    for (UsageSlice& step : steps) step.is_idle &= step.util_mean < least_mean;
  }
}

// The record's totals are exact and its timeline is rounded, so the timeline only says where the
// totals lie. Idle time goes to the idle steps first.
void spread_totals(const UsageSlice& whole, std::vector<UsageSlice>& steps) {
  double covered = 0;
  double in_idle_steps = 0;
  double in_others = 0;
  double util_sum = 0;
  for (const UsageSlice& step : steps) {
    covered += step.sampled;
    (step.is_idle ? in_idle_steps : in_others) += step.idle.value_or(0);
    util_sum += step.util_mean.value_or(0) * step.sampled;
  }
  const double density = whole.sampled / covered;
  const double idle = whole.idle ? *whole.idle / density : in_idle_steps;
  const double idle_rate = idle < in_idle_steps ? idle / in_idle_steps : 1;
  const double rest_rate =
      idle > in_idle_steps && in_others > 0 ? (idle - in_idle_steps) / in_others : 0;
  for (UsageSlice& step : steps) {
    step.joules = whole.joules * step.sampled / covered;
    step.metered = whole.metered * step.sampled / covered;
    step.sampled *= density;
    step.idle = step.idle.value_or(0) * density * (step.is_idle ? idle_rate : rest_rate);
    if (!whole.util_mean) continue;
    const double scale = util_sum > 0 ? step.util_mean.value_or(0) * covered / util_sum : 1;
    step.util_mean = std::min(100.0, *whole.util_mean * scale);
  }
}

std::vector<UsageSlice> slices_of(const Usage& usage) {
  const UsageSlice whole = whole_slice(usage);
  if (whole.sampled <= 0) return {};
  std::vector<UsageSlice> steps = timeline_steps(usage);
  double covered = 0;
  for (const UsageSlice& step : steps) covered += step.sampled;
  if (covered < whole.sampled)
    return {whole};  // it has no timeline, or one that leaves samples out
  spread_totals(whole, steps);
  if (usage.busy_timeline.empty()) doubt_quiet_steps(whole, steps);
  return steps;
}

UsageSlice scaled(UsageSlice slice, double kept, double of) {
  for (double* amount : {&slice.sampled, &slice.joules, &slice.metered})
    *amount = *amount * kept / of;
  if (slice.idle) slice.idle = *slice.idle * kept / of;
  return slice;
}

void add_within(const Window& window, UsageSlice slice, std::vector<UsageSlice>& slices) {
  const double inside = window.overlap(slice.start, slice.end);
  if (inside == 0) return;
  const double length = slice.end - slice.start;
  slice.start = std::max(slice.start, window.from);
  slice.end = std::min(slice.end, window.to);
  slices.push_back(scaled(slice, inside, length));
}

std::vector<UsageSlice> slices_within(const std::vector<UsagePart>& parts, const Window& window) {
  std::vector<UsageSlice> slices;
  for (const UsagePart& part : parts) {
    const Window kept{std::max(part.span.from, window.from), std::min(part.span.to, window.to)};
    if (kept.to <= kept.from) continue;
    for (const UsageSlice& slice : slices_of(*part.usage)) add_within(kept, slice, slices);
  }
  return slices;
}

// Slurm keeps only the total of a run's suspensions and the end of the last. So they are taken to
// be the latest idle time before that end, which is exact for one, and for the total of several.
void take_out_suspensions(const Run& run, std::vector<UsageSlice>& slices) {
  double left = run.suspended_seconds;
  for (auto slice = slices.rbegin(); slice != slices.rend() && left > 0; ++slice) {
    if (run.suspended_until != 0 && slice->start >= run.suspended_until) continue;
    const double taken = std::min(left, slice->idle.value_or(0));
    if (taken == 0) continue;
    const double rest = slice->sampled - taken;
    if (slice->util_mean && rest > 0)
      slice->util_mean = std::min(100.0, *slice->util_mean * slice->sampled / rest);
    slice->sampled = std::max(0.0, rest);
    slice->idle = slice->idle.value_or(0) - taken;
    left -= taken;
  }
}

// A slice for each record that lies in the window, and timelines only for the rest. Where there are
// more samples than time, as with an overhang, all give up the same share. So it does not matter
// which of the records were added up beforehand.
std::vector<UsageSlice> totals_within(const HeldGpu& held, const Window& window) {
  if (held.hold->share || held.run->suspended_seconds > 0) return held.slices(window);
  std::vector<UsageSlice> totals;
  std::vector<UsagePart> cut;
  Window extent = kNoTime;
  double sampled = 0;
  for (const UsagePart& part : held.parts) {
    if (part.span.from < window.from || part.span.to > window.to || !held.takes_whole(part)) {
      cut.push_back(part);
      continue;
    }
    sampled += totals.emplace_back(whole_slice(*part.usage)).sampled;
    extent = {std::min(extent.from, part.span.from), part.span.to};
  }
  if (const double room = extent.to - extent.from; sampled > room) {
    for (UsageSlice& total : totals) total = scaled(total, room, sampled);
  }
  for (const UsageSlice& slice : slices_within(cut, window)) totals.push_back(slice);
  return totals;
}

// Stands for GPUs that only the usage records tell of.
const GpuHold kUnrecordedHold;

}  // namespace

UsedTime& UsedTime::operator+=(const UsedTime& other) {
  used += other.used;
  idle += other.idle;
  unmeasured += other.unmeasured;
  return *this;
}

std::vector<UsageSlice> HeldGpu::slices(const Window& window) const {
  if (hold->share) return {};
  if (run->suspended_seconds == 0) return slices_within(parts, window);
  std::vector<UsageSlice> all = slices_within(parts, {});
  take_out_suspensions(*run, all);
  std::vector<UsageSlice> kept;
  for (const UsageSlice& slice : all) add_within(window, slice, kept);
  return kept;
}

bool HeldGpu::takes_whole(const UsagePart& part) const {
  const Usage& usage = *part.usage;
  const Time length = usage.end - usage.start;
  const Time overhang = length - (part.span.to - part.span.from);
  return usage.can_be_summed() && usage.form != Usage::kUnevenSum &&
         usage.sampled_seconds <= length &&
         overhang <= std::min(kSlightOverhang, run->elapsed() / 100);
}

UsedTime HeldGpu::used_time(const Window& window) const {
  UsedTime time;
  for (const UsageSlice& slice : totals_within(*this, window)) {
    if (!slice.idle) continue;
    time.idle += *slice.idle;
    time.used += std::max(0.0, slice.sampled - *slice.idle);
  }
  time.unmeasured = std::max(0.0, weight * window.overlap(span.from, span.to) - time.measured());
  return time;
}

Effort& Effort::operator+=(const Effort& other) {
  percent_seconds += other.percent_seconds;
  sampled += other.sampled;
  joules += other.joules;
  metered += other.metered;
  return *this;
}

Effort HeldGpu::effort(const Window& window) const {
  Effort effort;
  for (const UsageSlice& slice : totals_within(*this, window)) {
    effort += {slice.util_mean.value_or(0) * slice.sampled, slice.util_mean ? slice.sampled : 0,
               slice.joules, slice.metered};
  }
  return effort;
}

void UsageIndex::remove_if(const std::function<bool(const Usage&)>& is_done) {
  latest_ = nullptr;
  for (auto job = by_job_.begin(); job != by_job_.end();) {
    std::vector<Usage>& records = job->second;
    const auto done = std::remove_if(records.begin(), records.end(), std::cref(is_done));
    size_ -= records.end() - done;
    records.erase(done, records.end());
    job = records.empty() ? by_job_.erase(job) : std::next(job);
  }
}

void UsageIndex::add(const Usage& usage) {
  span_.widen(usage.start, usage.end);
  if (latest_ == nullptr || latest_->first.first != usage.jobid ||
      latest_->first.second != usage.cluster)
    latest_ = &*by_job_.try_emplace({usage.jobid, usage.cluster}).first;
  std::vector<Usage>& records = latest_->second;
  for (auto sum = records.rbegin(); usage.form != Usage::kRecord && sum != records.rend(); ++sum) {
    if (sum->gpu.index == usage.gpu.index && sum->gpu.node == usage.gpu.node &&
        sum->form != Usage::kRecord)
      return sum->add(usage);
  }
  records.push_back(usage);
  ++size_;
}

void UsageIndex::take_from(UsageIndex other) {
  size_ += other.size_;
  span_.widen(other.span_.from, other.span_.to);
  by_job_.merge(other.by_job_);  // which leaves those jobs that both have
  for (const auto& [job, records] : other.by_job_)
    by_job_[job].insert(by_job_[job].end(), records.begin(), records.end());
}

std::map<Gpu, std::vector<UsagePart>> UsageIndex::parts_of(const Run& run) const {
  std::map<Gpu, std::vector<UsagePart>> by_gpu;
  const auto job = by_job_.find({run.jobid, run.cluster});
  if (job == by_job_.end() || run.elapsed() == 0) return by_gpu;
  std::vector<const Usage*> records;
  records.reserve(job->second.size());
  for (const Usage& usage : job->second) records.push_back(&usage);
  // Of two that start together the longer comes first, and leaves nothing to the other.
  std::sort(records.begin(), records.end(), [](const Usage* a, const Usage* b) {
    return std::tie(a->start, b->end, b->sampled_seconds, b->xids) <
           std::tie(b->start, a->end, a->sampled_seconds, a->xids);
  });
  for (const Usage* usage : records) {
    Window span{std::max(usage->start, run.start), std::min(usage->end, run.end)};
    if (span.to <= span.from) continue;
    std::vector<UsagePart>& parts = by_gpu[usage->gpu];
    if (!parts.empty()) span.from = std::max(span.from, parts.back().span.to);
    if (span.to > span.from) parts.push_back({usage, span});
  }
  return by_gpu;
}

std::vector<HeldGpu> UsageIndex::gpus_of(const Run& run) const {
  auto unclaimed = parts_of(run);
  const Window span{run.start, run.start + run.elapsed()};
  std::vector<HeldGpu> held;
  held.reserve(unclaimed.size());
  for (const GpuHold& hold : run.holds()) {
    for (const uint32_t index : hold.indices) {
      held.push_back({&hold, Gpu{hold.node, index}, hold.share.value_or(1), span, {}});
      auto found = unclaimed.extract({hold.node, index});
      if (found) held.back().parts = std::move(found.mapped());
    }
  }
  const auto claim = [&](const GpuHold& hold, size_t count) {
    for (auto next = unclaimed.begin(); next != unclaimed.end() && count > 0;) {
      const auto found = next++;
      if (!hold.node.empty() && hold.node != found->first.node) continue;
      held.push_back({&hold, found->first, hold.share.value_or(1), span, std::move(found->second)});
      unclaimed.erase(found);
      --count;
    }
    return count;
  };
  for (const GpuHold& hold : run.holds()) {
    const size_t left = hold.indices.empty() ? claim(hold, hold.count) : 0;
    if (left > 0) held.push_back({&hold, std::nullopt, left * hold.share.value_or(1), span, {}});
  }
  if (!run.gpu_alloc) claim(kUnrecordedHold, unclaimed.size());
  for (HeldGpu& each : held) each.run = &run;
  return held;
}

std::map<UsageIndex::Job, Run> UsageIndex::stand_ins() const {
  std::map<Job, Run> runs;
  for (const auto& [job, records] : by_job_) {
    Run& run = runs[job];
    std::set<Gpu> gpus;
    for (const Usage& usage : records) {
      run.start = gpus.empty() ? usage.start : std::min(run.start, usage.start);
      run.end = std::max(run.end, usage.end);
      if (!usage.username.empty()) run.username = usage.username;
      gpus.insert(usage.gpu);
    }
    std::tie(run.jobid, run.cluster) = job;
    run.gpu_alloc = holds_of(gpus);
    run.nodes = join(gpu_nodes(run.holds()), ",");
  }
  return runs;
}

}  // namespace gpuidx
