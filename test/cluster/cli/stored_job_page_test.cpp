// The page of a job, and what the other commands make of the same runs.

#include <regex>
#include <utility>

#include "record/card.h"
#include "record/health.h"
#include "record/step.h"
#include "support/check.h"
#include "support/cluster.h"
#include "support/runs.h"
#include "support/training.h"

namespace gpuidx::test {
namespace {

constexpr Time kFault = kMarchFirst + 4 * kHour + 12 * kMinute + 22;

class PagedStore {
 public:
  explicit PagedStore(std::string location) : location_(std::move(location)) {}

  // Without a load it has no usage records.
  Run add(uint32_t job, Time start, Time length, const std::string& gpus, State state,
          const LoadOf& load = nullptr, const std::string& user = "ada") {
    Run run = make_run(job, start, start + length, gpus);
    const std::vector<Gpu> held = parse_gpus(gpus);
    run.gpu_alloc = holds_of({held.begin(), held.end()}, "a100");
    run.state = state;
    run.job_name = "train";
    run.username = user;
    run.exit_code = state == State::kFailed ? "1:0" : "0:0";
    run.carried.push_back({"time_limit", std::to_string(std::max(kHour, length))});
    records_.push_back(to_record(run));
    for (const Usage& usage : load ? usage_of(run, load, 75) : std::vector<Usage>())
      records_.push_back(to_record(usage));
    return run;
  }

  void fail_step(const Run& run, const std::string& node, Time time) {
    records_.push_back(to_record(Step{"lab",
                                      run.jobid,
                                      run.username,
                                      node,
                                      "0",
                                      run.start + 1,
                                      time,
                                      run.holds()[0].indices,
                                      "1:0",
                                      time * 1000,
                                      1,
                                      {},
                                      1,
                                      ""}));
  }

  void raise(const char* gpu, Time time, const char* event, std::optional<uint32_t> xid = {}) {
    records_.push_back(to_record(HealthEvent{"lab", parse_gpus(gpu)[0], "", time, event, xid}));
  }

  void add(const Record& record) { records_.push_back(record); }
  void save() { store_records(location_, std::exchange(records_, {})); }

  std::string ask(const std::string& command, const std::string& jq = "") const {
    const Result result = gpuidx(command + " --store " + location_ +
                                 (jq.empty() ? "" : " --json | jq -c " + shell_quote(jq)));
    require(!result.out.empty(), command + ": " + result.err);
    return std::string(trim(result.out));
  }

  // "yes card_fault:n1_gpu2 cancelled"
  std::string verdict(int job) const {
    return ask(
        std::to_string(job),
        R"(.[] | [.hardware, (.findings[] | [.finding, (.gpu_ids // [])[:1][]] | join(":"))] | join(" "))");
  }

 private:
  std::string location_;
  std::vector<Record> records_;
};

Load always_training(const Gpu& /*gpu*/, Time /*elapsed*/) { return kTraining; }

LoadOf hanging_from(Time onset, const Gpu& odd, Load its_load = kResting) {
  return [=](const Gpu& gpu, Time elapsed) {
    return elapsed < onset ? kTraining : gpu == odd ? its_load : kWaiting;
  };
}

void check_a_killed_job(PagedStore& store) {
  const Run run =
      store.add(812, kFault + 8 - 11520, 11520, "gpu[01-04]:0-7", State::kFailed, always_training);
  store.raise("gpu03:5", kFault, "xid", 79);
  store.raise("gpu01:2", kFault - 30, "slowdown");
  store.fail_step(run, "gpu03", kFault + 2);
  for (const char* node : {"gpu01", "gpu02", "gpu04"}) store.fail_step(run, node, kFault + 6);
  store.save();
  const Strings page = lines_of(store.ask("812"));
  require_equal(page.at(0), "Job 812 (train) of ada FAILED after 3h 12m on 32 GPUs, gpu[01-04].");
  require_equal(page.at(1), "It was the hardware: gpu03:5 fell off the bus (Xid 79) at 04:12:22.");
  require_contains(join(page, "\n"),
                   "04:12:24  gpu03's task died with exit code 1 in step 0, and the other 3 nodes "
                   "followed within 4s.");
  require_equal(page.back(), "Next: gpuidx card gpu03:5");
  require_equal(store.verdict(812), R"("yes card_fault:gpu03_gpu5 first_to_fail:gpu03_gpu0")");
  require_contains(store.ask("usage 812"), "At 04:12:22: gpu03:5 fell off the bus (Xid 79).");
  require(lines_of(store.ask("usage 812")).size() < 20, store.ask("usage 812"));

  const char* charged = ".[0].jobs | map([.jobid, .after_error])";
  require_equal(store.ask("gpu03:5", charged), "[[812,true]]");
  for (const char* bystander : {"gpu01:2", "gpu03:4"})
    require_equal(store.ask(bystander, charged), "[]");
}

void check_the_innocent(PagedStore& store) {
  const Time start = kMarchFirst + kDay;
  store.add(820, start, kHour, "n1:0-1", State::kFailed, always_training);
  store.raise("n1:2", start + kHour - 2, "xid", 79);
  store.raise("n1:0", start - 10, "xid", 48);
  store.raise("n1:0", start + kHour + 10, "xid", 48);
  store.raise("n1:1", start + kHour - 1, "xid", 31);
  store.add(821, start, kHour, "n2:0-1", State::kFailed);
  store.add(822, start, kHour, "n3:0-1", State::kNodeFail);
  store.add(823, start, kHour, "n4:0-1", State::kCompleted, always_training);
  store.raise("n4:1", start + kHour - 60, "xid", 94);
  store.add(824, start, kHour, "n5:0-1", State::kFailed,
            [](const Gpu& gpu, Time at) { return gpu.index == 1 && at > 600 ? kMute : kTraining; });
  store.add(825, start, kHour, "n6:0", State::kPreempted, always_training);
  store.add(826, start, kHour, "n7:0", State::kOutOfMemory);
  store.save();
  require_equal(store.verdict(820), R"("no_sign application_error:n1_gpu1")");
  require_equal(store.verdict(821), R"("unknown")");
  require_contains(store.ask("821"), "unknown: nothing watched its cards");
  require_equal(store.verdict(822), R"("likely node_failure")");
  require_equal(store.verdict(823), R"("no_sign card_fault:n4_gpu1")");
  require_equal(store.verdict(824), R"("unknown")");
  require_equal(store.verdict(825), R"("no_sign preempted")");
  require_equal(store.verdict(826), R"("unknown out_of_memory")");
}

void check_hangs(PagedStore& store) {
  const Time start = kMarchFirst + 2 * kDay;
  store.add(830, start, 3 * kHour, "h[1-2]:0-3", State::kTimeout, hanging_from(kHour, {"h2", 1}),
            "bo");
  store.add(831, start, 2 * kHour, "h[3-4]:0-3", State::kCancelled,
            hanging_from(kHour, {"h3", 2}, kMute), "cy");
  store.raise("h3:2", start + kHour, "xid", 119);
  const auto without_h6 = [](const Gpu& gpu, Time at) {
    return at < kHour ? kTraining : gpu.node == "h6" ? kResting : kWaiting;
  };
  store.fail_step(store.add(832, start, 2 * kHour, "h[5-7]:0-1", State::kTimeout, without_h6, "di"),
                  "h6", start + kHour);
  store.save();
  require_contains(store.ask("832"), "A task on h6 died then, and the others waited for it.");
  require_equal(store.verdict(830), R"("no_sign hang:h2_gpu1 time_limit")");
  require_equal(store.verdict(831), R"("yes card_fault:h3_gpu2 hang:h3_gpu2 cancelled")");
  require_contains(store.ask("usage 830"), "The job hung for 1h 59m");
  require_lacks(store.ask("usage 830"), "Advice");
  // Seven cards spin for two hours, and the eighth is idle.
  const char* hours =
      "map([.hung_seconds, (.unused_seconds // .idle_seconds)] | map(. / 3600 | round))";
  for (const char* command : {"idle", "idle --by user", "report --by user"})
    require_equal(store.ask(std::string(command) + " -u bo --period 2026-03", hours), "[[14,2]]");
  require_equal(store.ask("report --by user -u bo -S 2026-03-03T02:00 -E 2026-03-03T02:02",
                          "map(.hung_seconds)"),
                "[840]");
  require_contains(store.ask("idle --period 2026-03"), " Hung ");
  require_lacks(store.ask("idle -P --period 2026-03"), "|Hung|");
}

void check_requeues(PagedStore& store) {
  // A job an hour, on two of eight nodes in turn. Every step on r3 dies, and the script requeues
  // it.
  const Time start = kMarchFirst + 4 * kDay;
  for (uint32_t i = 0; i < 240; ++i) {
    const std::string nodes[] = {fmt::format("r{}", i % 8),
                                 fmt::format("r{}", (i + 1 + i / 8 % 7) % 8)};
    const bool dies = contains(nodes, "r3");
    const Run run =
        store.add(2000 + i, start + i * kHour, 600, nodes[0] + ":0-1," + nodes[1] + ":0-1",
                  dies ? State::kRequeued : State::kCompleted, nullptr, fmt::format("u{}", i % 5));
    if (dies) store.fail_step(run, "r3", run.end);
  }
  for (const int again : {0, 1, 2})
    store.add(87, start + again * kDay, 60, fmt::format("q1:0,q{}:1", 2 + again), State::kRequeued);
  store.save();
  require_equal(store.ask("suspects -S 2026-03-05 -E 2026-03-20",
                          R"(map(select(.verdict == "suspect") | .node))"),
                R"(["r3"])");
  require_equal(store.verdict(2003), R"("likely first_to_fail:r3_gpu0 suspect_card:r3_gpu0")");
  require_equal(store.ask("r3:1", ".[0] | .failed_runs == .runs"), "true");
  require_equal(store.ask("r4:1", ".[0].failed_runs"), "0");
  const std::string page = store.ask("report -S 2026-03-05 -E 2026-03-20 --html");
  require_contains(page.substr(page.find("What broke?"), 400), " took 25% of the held time");
  require_equal(store.ask("common 87 -nP -o GPU,Jobs,Of"), "q1:0|3|3");
  require_equal(store.ask("87", "length"), "3");
}

void check_slow_cards(PagedStore& store) {
  const auto slow_on = [](uint32_t index) {
    return [=](const Gpu& gpu, Time /*elapsed*/) {
      return gpu.index == index ? Load{100, 20, 200, 600} : kTraining;
    };
  };
  const Time start = now() - kDay;
  store.add(840, start, kHour, "s1:0-3", State::kCompleted, slow_on(2), "ada");
  store.add(841, start + 2 * kHour, kHour, "s1:0-3", State::kCompleted, slow_on(2), "bo");
  store.add(842, start + 4 * kHour, kHour, "s1:0-3", State::kCompleted, slow_on(1), "bo");
  store.add(843, start + 6 * kHour, kHour, "s1:0-3", State::kCompleted, slow_on(1), "bo");
  store.raise("s1:1", start + 3 * kHour + 60, "slowdown");
  store.raise("s1:1", start + 5 * kHour + 60, "recovered");
  CollectorReport report{"lab", "s1", now(), kHour, kMarchFirst, 1};
  for (uint32_t index = 0; index < 4; ++index) {
    report.gpus.push_back({index, fmt::format("GPU-s1_gpu{}", index)});
    store.add(to_record(Card{"lab", {"s1", index}, kMarchFirst, "node", report.gpus.back().uuid}));
  }
  store.add(to_record(report));
  store.save();
  require_equal(store.verdict(840), R"("no_sign slow_card:s1_gpu2")");
  require_contains(
      store.ask("842"),
      "s1:1 ran at 600 MHz for 1h, beside the others' 1,980 MHz. The driver says that heat");
  require_contains(store.ask("usage 843"), "The driver gave no reason");
  require_equal(store.ask("health s1 -nP -o GPU,Action"), "s1:2|watch");
  require_equal(store.ask("health s1:1 -nP -o GPU,Action"), "s1:1|none");
  require_equal(store.ask("health s1:7 -nP -o GPU,Action"), "s1:7|unknown");
  require_equal(store.ask("jobs -S 2d -nP -o JobID"), "840\n841\n842\n843");
}

void check_every_page(const std::string& location) {
  PagedStore store(location);
  check_a_killed_job(store);
  check_the_innocent(store);
  check_hangs(store);
  check_requeues(store);
  check_slow_cards(store);
}

}  // namespace

Test(stored_job_page, from_a_directory) { check_every_page(Scratch().path("store")); }

Test(stored_job_page, from_a_search_server) { check_every_page(new_index_url()); }

Test(stored_job_page, fits_forty_lines_whatever_happens_on_2048_gpus) {
  const Scratch scratch;
  PagedStore store(scratch.path("store"));
  Strings nodes;
  for (int node = 0; node < 256; ++node) nodes.push_back(fmt::format("w{}:0-7", node * 3));
  const Run run = store.add(9, kMarchFirst, kHour, join(nodes, ","), State::kFailed,
                            [](const Gpu& gpu, Time /*elapsed*/) {
                              const auto own = static_cast<uint32_t>(stable_hash(gpu.id()) % 101);
                              return Load{own, own, 300, own > 90 ? 500U : 1980U};
                            });
  for (uint32_t xid = 1; xid < 170; ++xid)
    store.raise(fmt::format("w{}:{}", xid * 3, xid % 8).c_str(), run.end - xid, "xid", xid);
  for (int node = 0; node < 256; ++node)
    store.fail_step(run, fmt::format("w{}", node * 3), run.end - node % 9);
  store.save();
  for (const char* command : {"job 9", "usage 9"}) {
    const Strings lines = lines_of(store.ask(command));
    require(lines.size() <= 40, store.ask(command));
    for (const std::string& line : lines) require(line.size() < 250, line);
  }
}

Test(stored_job_page, every_measured_run_gets_a_verdict_and_options) {
  const Scratch scratch;
  PagedStore store(scratch.path("store"));
  const auto add = [&](uint32_t job, const char* gpus, Load first, Load others,
                       State state = State::kCompleted, Time length = kHour) {
    store.add(job, kMarchFirst + job * kHour, length, gpus, state,
              [=](const Gpu& gpu, Time /*elapsed*/) { return gpu.index == 0 ? first : others; });
  };
  add(1, "n1:0", {35, 10, 150, 1980, 2.9}, {});
  add(2, "n1:0-3", {95, 50, 600, 1980}, {12, 5, 100, 1980});
  add(3, "n1:0", {90, 50, 600, 1980, 79.9}, {}, State::kFailed);
  add(4, "n1:0", kTraining, {}, State::kCompleted, 75);
  for (uint32_t job = 5; job < 45; ++job) add(job, "n1:0-7", kTraining, kTraining);
  store.save();
  for (const std::string command : {"job ", "usage "}) {
    require_contains(store.ask(command + "1"), "35% busy and needed 2.9G of their 80.0G");
    require_contains(store.ask(command + "2"), "Next time: sbatch --gpus=1");
    require_contains(store.ask(command + "3"), "GPU memory peaked at 79.9G of 80.0G");
    require_contains(store.ask(command + "4"), "Next time: sbatch --time=00:05:00");
    require_contains(store.ask(command + "5"), "The GPUs were well used: 97% busy");
    require_lacks(store.ask(command + "5"), "Advice");
  }
  require_equal(store.verdict(3), R"("no_sign gpu_memory_full:n1_gpu0")");
  const std::string summary = store.ask("usage -u ada -S 2026-03-01");
  require(
      lines_of(summary).size() < 15 && std::regex_search(summary, std::regex("42 .* well used")),
      summary);
}

Test(stored_job_page, help_has_each_command_once_and_a_slip_gets_a_suggestion) {
  require_equal(
      gpuidx("--help | sed -n '/^Usage/,$p' | grep -oP '^  \\K\\w+|^[A-Z][\\w ]+:$' | xargs").out,
      "Jobs: job jobs usage common Cards: card health suspects drain resume The cluster: who idle "
      "watchdog "
      "report metrics "
      "Running gpuidx: check status verify setup census serve import export prune forget\n");
  for (const auto& [slip, meant] : {std::pair("helth", "health"),
                                    {"suspect", "suspects"},
                                    {"jbos", "jobs"},
                                    {"REPORT", "report"}})
    require_contains(gpuidx(slip).err, fmt::format("did you mean gpuidx {}?", meant));
  require_lacks(gpuidx("frobnicate").err, "did you mean");
  require_equal(
      gpuidx(
          "--help | sed -n '/^Usage/,$p' | grep -oP '^  \\K\\w+' | while read -r name; do " +
          stage_path("bin/gpuidx") +
          " $name --help | grep -cE '^ +(-S, --starttime|--period)'; done | sort -u | xargs; true")
          .out,
      "0 2\n");
  require_contains(gpuidx("prune --before 6m --store /nonexistent").err, "minutes or months");
}

}  // namespace gpuidx::test
