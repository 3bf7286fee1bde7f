#include "analysis/idleness.h"

#include <random>

#include "cli/views/usage_text.h"
#include "support/check.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

Run run_of_hours(int hours, const std::string& gpus) {
  return make_run(7, kMarchFirst, kMarchFirst + hours * kHour, gpus);
}

// A whole hour of job 7 on n1, without a timeline.
Usage hour_of(uint32_t index, int hour, double idle) {
  Usage usage;
  usage.cluster = "lab";
  usage.jobid = 7;
  usage.gpu = {"n1", index};
  usage.start = kMarchFirst + hour * kHour;
  usage.end = usage.start + kHour;
  usage.sampled_seconds = kHour;
  usage.idle_seconds = idle;
  usage.util_mean = 80 * (1 - idle / kHour);
  return usage;
}

UsageIndex index_of(const std::vector<Usage>& records) {
  UsageIndex index;
  for (const Usage& usage : records) index.add(usage);
  return index;
}

// For each GPU, a letter an hour: busy, idle, half idle, or a space for no record.
Idleness idleness_from(const Strings& gpus) {
  std::vector<Usage> records;
  for (uint32_t index = 0; index < gpus.size(); ++index) {
    for (size_t hour = 0; hour < gpus[index].size(); ++hour) {
      const char letter = gpus[index][hour];
      if (letter != ' ')
        records.push_back(hour_of(index, hour, letter == 'i' ? 3600 : letter == 'h' ? 1800 : 0));
    }
  }
  const Run run = run_of_hours(gpus[0].size(), fmt::format("n1:0-{}", gpus.size() - 1));
  return idleness_of(index_of(records).gpus_of(run));
}

std::vector<double> hours_of(const UsedTime& time) {
  return {time.used / kHour, time.idle / kHour, time.unmeasured / kHour};
}

UsedTime used_time(const UsageIndex& index, const Run& run, const Window& window = {}) {
  UsedTime sum;
  for (const HeldGpu& held : index.gpus_of(run)) sum += held.used_time(window);
  return sum;
}

}  // namespace

Test(idleness, tells_the_patterns_apart) {
  const std::pair<Strings, std::string> cases[] = {
      {{"bb", "bb"}, ""},
      {{"  "}, ""},
      {{"ii", "ii"}, "never used"},
      {{"i "}, "idle wherever measured"},
      {{"ii", "  "}, "idle wherever measured"},
      {{"ib"}, "idle for the first 1h"},
      {{"bii"}, "idle for the last 2h"},
      {{"ibi"}, "idle for the first 1h; idle for the last 1h"},
      {{"bb", "ii", "ii"}, "2 of 3 GPUs unused"},
      {{"ib", "ii"}, "1 of 2 GPUs unused; idle for the first 1h"},
      {{"ib", "bb"}, "partly idle"},
      {{"bib"}, "partly idle"},
      {{"h"}, "partly idle"},
      {{" ib"}, "partly idle"},
      {{"bi "}, "partly idle"},
  };
  for (const auto& [gpus, words] : cases) {
    require_equal(show(gpus) + cli::describe_patterns(idleness_from(gpus)), show(gpus) + words);
  }
}

Test(idleness, what_is_not_measured_is_neither_used_nor_idle) {
  Run run = run_of_hours(2, "n1:0-1");
  Usage untold = hour_of(1, 0, 0);
  untold.idle_seconds.reset();
  Usage elsewhere = hour_of(1, 1, 3600);
  elsewhere.cluster = "other";
  const UsageIndex index = index_of({hour_of(0, 0, 900), untold, elsewhere, hour_of(2, 0, 3600)});
  require_equal(hours_of(used_time(index, run)), {0.75, 0.25, 3});
  run.gpu_alloc->at(0).share = 0.25;
  require_equal(hours_of(used_time(index, run)), {0, 0, 1});
  require_equal(figures_of(index.gpus_of(run)[0]).unmeasured, "shared");
}

Test(idleness, a_run_without_indices_takes_them_from_its_records) {
  Run run = run_of_hours(1, "n1:0");
  const UsageIndex index = index_of({hour_of(3, 0, 3600)});
  run.gpu_alloc = allocation_from_tres("gres/gpu=3");
  require_equal(hours_of(used_time(index, run)), {0, 1, 2});
  run.gpu_alloc.reset();
  require_equal(hours_of(used_time(index, run)), {0, 1, 0});
}

Test(idleness, a_second_counts_once_however_often_it_was_reported) {
  Usage latest = hour_of(0, 0, 600);
  latest.end = latest.start + 600;
  latest.sampled_seconds = 600;
  const UsageIndex index = index_of({latest, hour_of(0, 0, 1800), hour_of(0, 0, 1800)});
  require_equal(hours_of(used_time(index, run_of_hours(1, "n1:0"))), {0.5, 0.5, 0});
}

Test(idleness, a_timeline_splits_a_record_between_two_runs) {
  Usage usage = hour_of(0, 0, 900);
  usage.timeline_step = 900;
  usage.util_timeline = {0, 80, 80, 80};
  const UsageIndex index = index_of({usage});
  const Run before = make_run(7, kMarchFirst, kMarchFirst + 1800, "n1:0");
  const Run after = make_run(7, kMarchFirst + 1800, kMarchFirst + 2 * kHour, "n1:0");
  require_equal(hours_of(used_time(index, before)), {0.25, 0.25, 0});
  require_equal(hours_of(used_time(index, after)), {0.5, 0, 1});
  require_equal(figures_of(index.gpus_of(before)[0]).util_mean, 40);
  require_equal(cli::draw_timeline(timeline_of(index.gpus_of(before)[0], 4)), "..▇▇");
  require_equal(cli::draw_timeline(timeline_of(index.gpus_of(after)[0], 3)), "▇??");
}

Test(idleness, a_low_mean_is_not_idle_where_it_hides_work) {
  Usage usage = hour_of(0, 0, 3480);  // two seconds of work in each minute
  usage.util_mean = 3.3;
  usage.timeline_step = 60;
  usage.util_timeline.assign(60, 3);
  const Run run = run_of_hours(1, "n1:0");
  for (const size_t steps : {0, 60}) {
    usage.busy_timeline.assign(steps, 2);
    const UsageIndex index = index_of({usage});
    require_equal(figures_of(index.gpus_of(run)[0]).idle_last, 0);
    require_equal(cli::draw_timeline(timeline_of(index.gpus_of(run)[0], 2)), "▁▁");
    require_near(used_time(index, run).used, 120, 1e-6);
  }
}

Test(idleness, a_suspension_is_not_the_owners_idle_time) {
  Run run = run_of_hours(4, "n1:0");
  run.suspended_seconds = kHour;
  run.suspended_until = run.start + 2 * kHour;
  std::vector<Usage> records{hour_of(0, 0, 0), hour_of(0, 1, kHour), hour_of(0, 2, 0),
                             hour_of(0, 3, kHour)};
  for (Usage& usage : records) usage.energy_joules = 100;
  const UsageIndex index = index_of(records);
  require_equal(hours_of(used_time(index, run)), {2, 1, 1});
  require_equal(hours_of(used_time(index, run, {0, run.suspended_until})), {1, 0, 1});
  const std::vector<HeldGpu> gpus = index.gpus_of(run);
  require_equal(cli::draw_timeline(timeline_of(gpus[0], 4)), "▇?▇.");
  require_equal(figures_of(gpus[0]).unmeasured, "suspended");
  require_equal(gpus[0].effort({}).joules, 400);
  run.suspended_seconds = 2 * kHour;  // twice, and it ended in the second
  run.suspended_until = run.end;
  require_equal(hours_of(used_time(index, run)), {2, 0, 2});
}

Test(idleness, windows_add_up_to_the_records_totals) {
  std::mt19937 random(6);
  const Run run = run_of_hours(1, "n1:0");
  for (int round = 0; round < 200; ++round) {
    Usage usage = hour_of(0, 0, 0);
    const unsigned sampled = 1 + random() % 3600;
    const unsigned idle = random() % (sampled + 1);
    usage.sampled_seconds = sampled;
    usage.idle_seconds = idle;
    usage.timeline_step = 300;
    for (int i = round % 13; i > 0; --i) usage.util_timeline.push_back(random() % 12 - 1);
    const UsageIndex index = index_of({usage_from_json(json::parse(to_record(usage).json))});
    const Time cut = kMarchFirst + random() % 3600;
    UsedTime sum = used_time(index, run, {0, cut});
    sum += used_time(index, run, {cut, kEndOfTime});
    require_near(sum.idle, idle, 1e-6);
    require_near(sum.used, sampled - idle, 1e-6);
    require_near(sum.held(), 3600, 1e-6);
  }
}

Test(idleness, slurms_peak_stands_in_only_where_nothing_was_measured) {
  const Run run = run_of_hours(2, "n1:0-3");
  RunResources resources;
  resources.gpu_util = 180;
  require_contains(cli::describe_resources(run, {}, resources).at(0), "peak 45% each");
  require_equal(cli::describe_resources(run, idleness_from({"ib"}), resources), {});
}

Test(idleness, advice_is_given_only_for_waste) {
  const Run run = run_of_hours(2, "n1:0");
  RunResources resources{16, int64_t{64} << 30, std::nullopt, std::nullopt, {}, {}};
  require_equal(cli::advise(run, idleness_from({"bb"}), resources, {}).sentences, {});
  resources.cpu_seconds = 14 * 7200;
  resources.peak_memory_bytes = int64_t{50} << 30;
  require_equal(cli::advise(run, idleness_from({"bb"}), resources, {}).sentences, {});
  resources.cpu_seconds = 1.5 * 7200;
  resources.peak_memory_bytes = int64_t{4} << 30;
  const Strings advice = cli::advise(run, idleness_from({"ib"}), resources, {}).sentences;
  require_contains(advice.at(0), "first 1h:");
  require_contains(advice.at(1), "1.5 of 16 CPUs");
  require_contains(advice.at(2), "4.0G of 64.0G");
}

Test(idleness, a_bad_usage_record_is_refused_by_name) {
  const auto read = [](const std::string& members) {
    return usage_from_json(json::parse(
        "{" + members +
        R"(,"jobid":7,"gpu_id":"n1_gpu2","@start":"2026-03-01T00:00:00","@end":"2026-03-01T01:00:00"})"));
  };
  require_equal(read(R"("xids":[79])").gpu.label(), "n1:2");
  require_error([&] { read(R"("idle_seconds":-1)"); }, "\"idle_seconds\" must be from 0");
  require_error([&] { read(R"("util_max":101)"); }, "\"util_max\" must be from 0 to 100");
  require_error([&] { read(R"("@end":"2026-02-01T00:00:00")"); }, "not before it");
  require_error([&] { read(R"("busy_timeline":[1])"); }, "as many steps");
  require_error([&] { read(R"("util_timeline":[1])"); }, "timeline_step");
  require_error([&] { read(R"("timeline_step":1,"util_timeline":[300])"); }, "percentages");
}

Test(idleness, no_advice_from_too_few_samples_or_a_failed_card) {
  // n1:0 works for the hour, and n1:1 has one record.
  const auto judged = [](const Usage& second, Time length = kHour) {
    Run run = run_of_hours(1, "n1:0-1");
    run.end = run.start + length;
    const Idleness idleness = idleness_of(index_of({hour_of(0, 0, 0), second}).gpus_of(run));
    return cli::describe_patterns(idleness) + "/" +
           join(cli::advise(run, idleness, {}, {}).sentences, "");
  };
  Usage idle = hour_of(1, 0, kHour);
  require_contains(judged(idle), "1 of 2 GPUs unused/Only 1 of 2 GPUs did any work");
  require_equal(judged(idle, 1), "1 of 2 GPUs unused/");

  Usage fell_off_the_bus = idle;
  fell_off_the_bus.xids = {79};
  require_equal(judged(fell_off_the_bus), "partly idle/");

  idle.sampled_seconds = idle.idle_seconds = 2;
  Usage lost = idle;
  lost.unmeasured = "unreadable";
  require_equal(judged(lost), "partly idle/");
  idle.end = idle.start + 2;  // the collector stopped
  require_equal(judged(idle), "partly idle/");
  require_equal(judged(idle, 4 * kMinute), "partly idle/");
}

}  // namespace gpuidx::test
