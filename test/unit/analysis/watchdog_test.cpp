#include "analysis/watchdog.h"

#include "cli/views/idle_mail.h"
#include "cli/views/usage_text.h"
#include "node/tracker.h"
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

  // The run is valid until the next is added.
  Run& add(const Load& load, Time warned_ago = -1, Time grace = kHour) {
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
    if (warned_ago < 0) return run;
    Action& warning = warnings_[job].emplace_back(Action{"lab", kNow - warned_ago, "warn"});
    warning.grace = grace;
    return run;
  }

  void add_usage(const Usage& usage) { usage_.add(usage); }

  Idleness idleness_of_last() const { return idleness_of(usage_.gpus_of(runs_.back())); }

  // As in "1 warn, 2 leave".
  std::string decide() {
    std::vector<watchdog::Job> jobs = watchdog::jobs_of(runs_, usage_);
    for (watchdog::Job& job : jobs) {
      job.has_sick_card = job.run().jobid == sick_job;
      job.actions = warnings_[job.run().jobid];
    }
    Strings steps;
    for (const watchdog::Decision& decision : watchdog::decide(jobs, policy)) {
      steps.push_back(fmt::format("{} {}", decision.job->run().jobid,
                                  Strings{"leave", "warn", "cancel"}[decision.step]));
    }
    return join(steps, ", ");
  }

  watchdog::Policy policy{kHour, 2 * kHour, 10, 1};
  uint32_t sick_job = 0;

 private:
  std::vector<Run> runs_;
  std::map<uint32_t, std::vector<Action>> warnings_;
  UsageIndex usage_;
};

int always_idle(uint32_t /*gpu*/, Time /*ago*/) { return 0; }

// As the collector records the GPU n1:0 of job 1, up to Watched::kNow.
Usage collected(Time length, const std::function<uint32_t(Time second)>& load) {
  node::UsageAccumulator samples({"lab", 1, "ada", {"n1", 0}, "", Watched::kNow - length});
  for (Time second = 0; second < length; ++second) {
    node::Reading reading;
    reading.util = load(second);
    samples.add(samples.start() + second, samples.start() + second + 1, reading);
  }
  return usage_from_json(json::parse(to_record(samples.usage()).json));
}

double idle_now(const Usage& usage) {
  UsageIndex index;
  index.add(usage);
  const Run run = make_run(1, usage.start, usage.end, "n1:0");
  return present_spell(index.gpus_of(run).at(0)).seconds;
}

}  // namespace

Test(watchdog, bursts_are_work_however_long_a_step_is) {
  for (const Time length : {300, 1000, 1700, 2500, 3600}) {
    for (const uint32_t percent : {5, 100}) {
      Usage usage = collected(length, [&](Time second) { return second % 28 == 0 ? percent : 0; });
      require(idle_now(usage) < 28, fmt::format("{}% over {} s is idle", percent, length));
      usage.busy_timeline.clear();  // as an older collector writes it
      require_equal(idle_now(usage), 0);
    }
  }
  require_near(idle_now(collected(kHour, [](Time second) { return second == 610 ? 5 : 0; })),
               kHour - 675, 1e-6);
  require_near(idle_now(collected(kHour, [](Time) { return 4; })), kHour, 1e-6);
}

Test(watchdog, a_warning_is_notice_only_of_what_it_said) {
  Watched cluster;
  cluster.add(always_idle, 2 * kHour, 0);
  cluster.add(always_idle, 90 * kMinute, 2 * kHour);
  cluster.add(always_idle, 50 * kMinute, kMinute);
  cluster.add(always_idle, 2 * kHour, 2 * kHour);
  require_equal(cluster.decide(), "1 warn, 2 leave, 3 leave, 4 cancel");
}

Test(watchdog, the_count_starts_anew_after_a_suspension) {
  Watched cluster;
  for (const Time resumed_ago : {Time{1}, 70 * kMinute}) {
    Run& run = cluster.add(always_idle, 110 * kMinute);
    run.suspended_until = Watched::kNow - resumed_ago;
    run.suspended_seconds = 30 * kMinute;
  }
  require_equal(cluster.decide(), "2 warn");
}

Test(watchdog, judges_a_heterogeneous_job_as_one) {
  Watched cluster;
  const auto add_pair = [&](const Watched::Load& second) -> Run& {
    Run& leader = cluster.add(always_idle, kHour);
    const uint32_t id = leader.het_job_id = leader.jobid;
    Run& part = cluster.add(second);
    part.het_job_id = id;
    part.het_job_offset = 1;
    return part;
  };
  add_pair(always_idle);
  add_pair([](uint32_t gpu, Time) { return gpu == 1 ? 50 : 0; });
  add_pair(always_idle).partition = "viz";
  cluster.policy.exemptions = {{"partition", &Run::partition, "viz"}};
  require_equal(cluster.decide(), "1 cancel, 5 leave");
}

Test(watchdog, sees_work_on_a_node_whose_clock_is_ahead) {
  Watched cluster;
  cluster.add(always_idle, kHour);
  Usage ahead = collected(2 * kMinute, [](Time) { return 95; });
  ahead.start += 2 * kMinute;
  ahead.end += 2 * kMinute;
  cluster.add_usage(ahead);
  require_equal(cluster.decide(), "");
}

Test(watchdog, only_a_newer_sample_confirms_a_cancellation) {
  Run run = make_run(7, kMarchFirst, kMarchFirst + kHour, "n1:0");
  const Run requeued = make_run(7, kMarchFirst + 9, kMarchFirst + kHour, "n1:0");
  const Time decided = run.end;
  const watchdog::Job job{{&run}};
  const auto cancel = [&](const watchdog::Job& which, Time sampled) {
    return watchdog::Decision{&which, watchdog::Decision::kCancel, {{run.start, sampled}, kHour}};
  };
  require(cancel(job, decided + 1).confirms(cancel(job, decided - 150), decided), "a newer one");
  require(!cancel(job, decided).confirms(cancel(job, decided - 150), decided), "an older one");
  require(!cancel({{&requeued}}, decided + 1).confirms(cancel(job, 0), decided), "another run");
  run.end += 100;
  require(!cancel(job, run.end).confirms(cancel(job, run.end), decided), "a clock that is ahead");
}

Test(watchdog, mails_only_to_plain_addresses) {
  const Run run = make_run(7, kMarchFirst, kMarchFirst + kHour, "n1:0");
  const char* const kTwo = "a.b+c@x.test,di";
  require_equal(cli::mail_address(run, kTwo, "lab.test"), kTwo);
  for (const char* odd : {"", "-f", "|wc", "/tmp/box", "+box", "a,-f", "a b", "a,", "a\nb"}) {
    require_equal(cli::mail_address(run, odd, "lab.test"), "ada@lab.test");
  }
  require_equal(cli::mail_address(run, "", ""), "ada");
}

Test(watchdog, every_mail_tells_of_a_cancellation_to_come) {
  const Run run = make_run(7, kMarchFirst, kMarchFirst + kHour, "n1:0");
  const watchdog::Job job{{&run}};
  const auto body = [&](const std::string& text, std::optional<Time> cancel_after) {
    return cli::idle_mail("Subject: Hi\n" + text, {&job}, {kHour, cancel_after}).body;
  };
  require_equal(body("Idle.", 3 * kHour),
                "Idle.\n\nIf that goes on for another 2h, the job will be cancelled.\n");
  require_equal(body("Ende in {grace}.", 3 * kHour), "Ende in 2h.\n");
  require_equal(body("Idle.", std::nullopt), "Idle.\n");
}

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
  due().note_incomplete("cut");
  due().username = "bo";
  due().account = "vip";
  due().partition = "viz";
  due().qos = "demo";
  due().reservation_name = "course";
  due();
  cluster.policy.exemptions = {{"user", &Run::username, "bo"},
                               {"account", &Run::account, "VIP"},
                               {"partition", &Run::partition, "viz"},
                               {"QOS", &Run::qos, "demo"},
                               {"reservation", &Run::reservation_name, "course"}};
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
  const watchdog::Job job{{&run}};
  const cli::Mail mail = cli::idle_mail(
      "\xef\xbb\xbf\r\nSUBJECT: {Job} {name}\r\n\r\n{gpus}\r\n{name}\r\n", {&job}, {});
  require_equal(mail.subject, R"(7 ~!rm\x0aBcc: x{user})");
  require_equal(mail.body, "1 GPU\n ~!rm\\x0aBcc: x{user}\n");
  require_error([&] { cli::idle_mail("Subject: a\n{jobs}", {&job}, {}); }, "has {jobs}");
  require_error([&] { cli::idle_mail("Hello\nthere", {&job}, {}); }, "Subject:");
}

Test(advice, names_the_options_and_counts_low_use) {
  Watched cluster;
  Run& run = cluster.add([](uint32_t gpu, Time) { return gpu == 0 ? 7 : 0; });
  run.state = State::kCompleted;
  const auto advice = [&](const Strings& types) {
    return join(cli::advise(run, cluster.idleness_of_last(), {}, types).sentences, "\n");
  };
  for (const char* part : {"only 7% busy", "use --gpus=1,", "try --gpus=a100_1g.10gb:1"}) {
    require_contains(advice({"a100", "t4", "a100_1g.10gb", "tiny_3gb", "h200", "odd"}), part);
  }
  require_lacks(advice({"a100", "h200", "odd"}), "smaller");
  run.state = State::kOutOfMemory;
  require_lacks(advice({"t4"}), "smaller");
}

}  // namespace gpuidx::test
