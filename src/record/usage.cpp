#include "record/usage.h"

#include <algorithm>
#include <cmath>
#include "base/error.h"

namespace gpuidx {
namespace {

constexpr double kLargestAmount = 1e18;
constexpr int kLowClock = 1000;

struct VitalsField {
  const char* key;
  int Vitals::*member;
  uint32_t most;
};

constexpr VitalsField kVitalsFields[] = {{"memory_util_timeline", &Vitals::memory_util, 100},
                                         {"power_timeline", &Vitals::watts, 100000},
                                         {"clock_timeline", &Vitals::megahertz, 100000}};

void add_timeline_step(json::Builder& out, int value) {
  out.raw(json::Builder::kItem, value == kNoSample ? "null" : std::to_string(value));
}

void add_vitals(json::Builder& out, const Usage& usage) {
  const std::vector<Vitals>& steps = usage.vitals_timeline;
  for (const VitalsField& field : kVitalsFields) {
    const auto is_told = [&](const Vitals& step) { return step.*field.member != kNoSample; };
    if (std::none_of(steps.begin(), steps.end(), is_told)) continue;
    out.array(field.key);
    for (const Vitals& step : steps) add_timeline_step(out, step.*field.member);
    out.end();
  }
  for (const auto& [key, seconds] : search_marks(usage)) out.integer(key, seconds);
}

void read_vitals(const json::Value& record, const VitalsField& field, Usage& usage) {
  const auto steps = json::array(record, field.key);
  if (steps.Empty()) return;
  if (steps.Size() != usage.util_timeline.size())
    fail(R"("{}" must have as many steps as "util_timeline")", field.key);
  usage.vitals_timeline.resize(steps.Size());
  auto vitals = usage.vitals_timeline.begin();
  for (const json::Value& step : steps) {
    if (!step.IsNull() &&
        (!step.IsNumber() || step.GetDouble() < 0 || step.GetDouble() > field.most))
      fail("\"{}\" must be a list of nulls and numbers from 0 to {}", field.key, field.most);
    // Upwards, so that a little is never none.
    (*vitals++).*field.member =
        step.IsNull() ? kNoSample : static_cast<int>(std::ceil(step.GetDouble()));
  }
}

void add_usage_fields(json::Builder& out, const Usage& usage) {
  out.time_if("@end", usage.end).integer("jobid", usage.jobid).text_if("username", usage.username);
  out.text("node", usage.gpu.node).integer("gpu_index", usage.gpu.index);
  out.text("gpu_id", usage.gpu.id()).text_if("gpu_uuid", usage.gpu_uuid);
  out.number_if("sampled_seconds", usage.sampled_seconds);
  out.number_if("idle_seconds", usage.idle_seconds);
  out.number_if("util_mean", usage.util_mean).number_if("util_max", usage.util_max);
  out.integer_if("mem_max_bytes", usage.mem_max_bytes);
  out.integer_if("mem_total_bytes", usage.mem_total_bytes);
  out.number_if("energy_joules", usage.energy_joules).text_if("unmeasured", usage.unmeasured);
  add_timeline(out, usage.timeline_step, usage.util_timeline);
  if (!usage.busy_timeline.empty()) out.integers("busy_timeline", usage.busy_timeline);
  add_vitals(out, usage);
  if (!usage.xids.empty()) out.integers("xids", usage.xids);
}

std::optional<double> read_amount(const json::Value& record, std::string_view key,
                                  double most = kLargestAmount) {
  const std::optional<double> amount = json::number(record, key);
  if (amount && (*amount < 0 || *amount > most)) {
    fail("\"{}\" must be from 0 to {}, not {}", key, most, *amount);
  }
  return amount;
}

void read_usage_timeline(const json::Value& record, Usage& usage) {
  const auto steps = json::array(record, "util_timeline");
  if (steps.Empty()) return;
  if (steps.Size() > kMaxTimelineSteps) {
    fail("\"util_timeline\" has more than {} steps", kMaxTimelineSteps);
  }
  usage.timeline_step = json::uint32(record, "timeline_step").value_or(0);
  if (usage.timeline_step == 0) fail(R"("util_timeline" needs a "timeline_step" in seconds)");
  usage.util_timeline.reserve(steps.Size());
  for (const json::Value& step : steps) {
    if (!step.IsNull() && (!step.IsUint() || step.GetUint() > 100)) {
      fail("\"util_timeline\" must be a list of whole percentages and nulls");
    }
    usage.util_timeline.push_back(step.IsNull() ? kNoSample : static_cast<int8_t>(step.GetUint()));
  }
}

}  // namespace

void Usage::add(const Usage& sum) {
  start = std::min(start, sum.start);
  end = std::max(end, sum.end);
  if (!sum.sampled_seconds) return;
  if (sum.form == kUnevenSum ||
      (sampled_seconds && energy_joules.has_value() != sum.energy_joules.has_value())) {
    form = kUnevenSum;
  }
  const double before = sampled_seconds.value_or(0);
  const double both = before + *sum.sampled_seconds;
  util_mean =
      both > 0
          ? (util_mean.value_or(0) * before + sum.util_mean.value_or(0) * *sum.sampled_seconds) /
                both
          : 0;
  sampled_seconds = both;
  idle_seconds = idle_seconds.value_or(0) + sum.idle_seconds.value_or(0);
  if (sum.energy_joules) energy_joules = energy_joules.value_or(0) + *sum.energy_joules;
}

std::vector<std::pair<const char*, Time>> search_marks(const Usage& usage) {
  Time spinning = 0;
  Time low_clock = 0;
  for (size_t i = 0; i < usage.vitals_timeline.size(); ++i) {
    const Vitals& vitals = usage.vitals_timeline[i];
    const Window step = usage.step_span(i);
    const Time length = std::max<Time>(0, step.to - step.from);
    if (is_spinning(usage.util_timeline.at(i), vitals)) spinning += length;
    if (vitals.megahertz != kNoSample && vitals.megahertz < kLowClock) low_clock += length;
  }
  std::vector<std::pair<const char*, Time>> marks;
  if (spinning > 0) marks.emplace_back(kSpinningSeconds, spinning);
  if (low_clock > 0) marks.emplace_back(kLowClockSeconds, low_clock);
  return marks;
}

void add_timeline(json::Builder& out, Time step, const std::vector<int8_t>& util) {
  if (util.empty()) return;
  out.integer("timeline_step", step).array("util_timeline");
  for (const int8_t percent : util) add_timeline_step(out, percent);
  out.end();
}

Record to_record(const Usage& usage) {
  RecordBuilder out(Kind::kUsage, usage.cluster,
                    fmt::format("{}:{}:{}", usage.gpu.id(), usage.jobid, usage.start), usage.start);
  add_usage_fields(out, usage);
  return out.finish_record();
}

Record to_latest_record(const Usage& usage) {
  RecordBuilder out(Kind::kLatestUsage, usage.cluster, usage.gpu.id(), usage.start);
  out.time_if("@seen", usage.end);
  add_usage_fields(out, usage);
  return out.finish_record();
}

Usage usage_from_json(const json::Value& record) {
  Usage usage;
  usage.cluster = json::text(record, "cluster");
  usage.jobid = json::uint32(record, "jobid").value_or(0);
  if (usage.jobid == 0) fail("a usage record needs a \"jobid\"");
  usage.username = json::text(record, "username");
  usage.gpu = gpu_of_record(record);
  usage.gpu_uuid = json::text(record, "gpu_uuid");
  usage.start = json::time(record, "@start");
  usage.end = json::time(record, "@end");
  if (usage.start == 0 || usage.end < usage.start) {
    fail(R"(a usage record needs a "@start", and an "@end" that is not before it)");
  }
  usage.sampled_seconds = read_amount(record, "sampled_seconds");
  usage.idle_seconds = read_amount(record, "idle_seconds");
  usage.util_mean = read_amount(record, "util_mean", 100);
  usage.util_max = read_amount(record, "util_max", 100);
  usage.mem_max_bytes = read_amount(record, "mem_max_bytes");
  usage.mem_total_bytes = read_amount(record, "mem_total_bytes");
  usage.energy_joules = read_amount(record, "energy_joules");
  usage.xids = json::uint32s(record, "xids");
  usage.unmeasured = json::text(record, "unmeasured");
  read_usage_timeline(record, usage);
  for (const VitalsField& field : kVitalsFields) read_vitals(record, field, usage);
  usage.busy_timeline = json::uint32s(record, "busy_timeline");
  if (!usage.busy_timeline.empty() && usage.busy_timeline.size() != usage.util_timeline.size()) {
    fail(R"("busy_timeline" must have as many steps as "util_timeline")");
  }
  return usage;
}

}  // namespace gpuidx
