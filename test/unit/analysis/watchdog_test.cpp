#include "analysis/watchdog.h"

#include <deque>

#include "cli/views/advice.h"
#include "cli/views/idle_mail.h"
#include "support/check.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

// Jobs that have run for three hours, with a record for each GPU and ten minutes.
class Watched {
 public:
  static constexpr Time kNow = kMarchFirst + 3 * kHour;
  static constexpr int kUnsampled = -1;
  using Load = std::function<int(uint32_t gpu, Time ago)>;

  Run& add(const Load& load, Time warned_ago = -1) {
    const auto job = static_cast<uint32_t>(runs_.size() + 1);
    Run& run = runs_.emplace_back(make_run(job, kMarchFirst, kNow, fmt::format("n{}:0-1", job)));
    run.state = State::kRunning;
    for (const Gpu& gpu : distinct_gpus(run.holds())) {
      for (Time start = kMarchFirst; start < kNow; start += 10 * kMinute) {
        const int util = load(gpu.index, kNow - start);
        Usage usage{"lab",
                    job,
                    "ada",
                    gpu,
                    "",
                    start,
                    start + 10 * kMinute,
                    600,
                    util == 0 ? 600 : 0,
                    util,
                    util,
                    int64_t{3} << 30,
                    int64_t{80} << 30};
        if (util != kUnsampled) usage_.add(usage);
      }
    }
    warned_.push_back(warned_ago < 0 ? 0 : kNow - warned_ago);
    return run;
  }

  Idleness idleness_of_last() const { return idleness_of(usage_.gpus_of(runs_.back())); }

  // As in "1 warn, 2 leave".
  std::string decide() const {
    std::vector<watchdog::Job> jobs;
    for (const Run& run : runs_)
      jobs.push_back({&run, usage_.gpus_of(run), run.jobid == sick_job, warned_[run.jobid - 1]});
    Strings steps;
    for (const watchdog::Decision& decision : watchdog::decide(jobs, policy)) {
      steps.push_back(fmt::format("{} {}", decision.run->jobid,
                                  Strings{"leave", "warn", "cancel"}[decision.step]));
    }
    return join(steps, ", ");
  }

  watchdog::Policy policy{kHour, 2 * kHour, 10, 1};
  uint32_t sick_job = 0;

 private:
  std::deque<Run> runs_;
  std::vector<Time> warned_;
  UsageIndex usage_;
};

int always_idle(uint32_t /*gpu*/, Time /*ago*/) { return 0; }

}  // namespace

Test(watchdog, cancels_only_after_a_warning_and_the_whole_grace) {
  Watched cluster;
  cluster.add(always_idle);
  cluster.add(always_idle, 50 * kMinute);
  cluster.add(always_idle, kHour);
  cluster.add([](uint32_t, Time ago) { return ago == 140 * kMinute ? 90 : 0; }, 150 * kMinute);
  cluster.add([](uint32_t, Time ago) { return ago > 50 * kMinute ? 90 : 0; });
  require_equal(cluster.decide(), "1 warn, 2 leave, 3 cancel, 4 warn");
  cluster.policy.cancel_after.reset();
  require_equal(cluster.decide(), "1 warn, 2 leave, 3 leave, 4 warn");
}

Test(watchdog, leaves_a_job_alone_in_any_doubt) {
  Watched cluster;
  const auto due = [&](const Watched::Load& load = always_idle) -> Run& {
    return cluster.add(load, 90 * kMinute);
  };
  due([](uint32_t gpu, Time) { return gpu == 1 ? 6 : 0; });
  due([](uint32_t gpu, Time) { return gpu == 1 ? Watched::kUnsampled : 0; });
  due([](uint32_t, Time ago) { return ago == 10 * kMinute ? Watched::kUnsampled : 0; });
  due([](uint32_t, Time ago) { return ago == 40 * kMinute ? Watched::kUnsampled : 0; });
  due().gpu_alloc.value()[0].share = 0.5;
  due().gpu_alloc.reset();
  due().end += 4 * kMinute;
  cluster.sick_job = due().jobid;
  due().state = State::kSuspended;
  due().het_job_id = 9;
  due().username = "bo";
  due().account = "vip";
  due().partition = "viz";
  due().qos = "demo";
  due().reservation_name = "course";
  due();
  cluster.policy = {kHour, 2 * kHour, 10, 1, {"bo"}, {"vip"}, {"viz"}, {"demo"}, {"course"}};
  require_equal(cluster.decide(),
                "6 leave, 7 leave, 8 leave, 9 leave, 10 leave, 11 leave, 12 leave, 13 leave, 14 "
                "leave, 15 leave, 16 cancel");
}

Test(watchdog, has_a_cap_and_distrusts_a_cluster_that_is_mostly_idle) {
  Watched cluster;
  for (int i = 0; i < 4; ++i) cluster.add(always_idle, kHour);
  for (int i = 0; i < 3; ++i) cluster.add([](uint32_t, Time) { return 80; });
  cluster.policy.cap = 2;
  cluster.policy.most_idle = 0.5;
  require_equal(cluster.decide(), "1 leave, 2 leave, 3 leave, 4 leave");
  cluster.add([](uint32_t, Time) { return 80; });
  require_equal(cluster.decide(), "1 cancel, 2 cancel, 3 leave, 4 leave");
}

Test(watchdog, keeps_to_one_user_but_looks_at_everyone_for_a_common_cause) {
  Watched cluster;
  for (const uint32_t user : {7, 7, 7, 8}) cluster.add(always_idle, kHour).user_id = user;
  cluster.policy.cap = 1;
  cluster.policy.only_user_id = 8;
  require_equal(cluster.decide(), "4 cancel");
  cluster.policy.most_idle = 0.5;
  require_equal(cluster.decide(), "4 leave");
}

Test(watchdog, a_template_reads_as_people_save_it_and_a_name_stays_text) {
  Run run = make_run(7, kMarchFirst, kMarchFirst + kHour, "n1:0");
  run.job_name = "~!rm\nBcc: x{user}";
  const cli::Mail mail = cli::idle_mail(
      "\xef\xbb\xbf\r\nSUBJECT: {Job} {name}\r\n\r\n{gpus}\r\n{name}\r\n", {&run}, {});
  require_equal(mail.subject, R"(7 ~!rm\x0aBcc: x{user})");
  require_equal(mail.body, "1 GPU\n ~!rm\\x0aBcc: x{user}\n");
  require_error([&] { cli::idle_mail("Subject: a\n{jobs}", {&run}, {}); }, "has {jobs}");
  require_error([&] { cli::idle_mail("Hello\nthere", {&run}, {}); }, "Subject:");
}

Test(advice, names_the_options_and_counts_low_use) {
  Watched cluster;
  Run& run = cluster.add([](uint32_t gpu, Time) { return gpu == 0 ? 7 : 0; });
  run.state = State::kCompleted;
  const auto advice = [&](const Strings& types) {
    return join(cli::advise(run, cluster.idleness_of_last(), {}, types), "\n");
  };
  for (const char* part : {"only 7% busy", "use --gpus=1,", "try --gpus=a100_1g.10gb:1"}) {
    require_contains(advice({"a100", "t4", "a100_1g.10gb", "tiny_3gb", "h200", "odd"}), part);
  }
  require_lacks(advice({"a100", "h200", "odd"}), "smaller");
  run.state = State::kOutOfMemory;
  require_lacks(advice({"t4"}), "smaller");
}

}  // namespace gpuidx::test
