#include <unistd.h>

#include "analysis/health/findings.h"
#include "base/error.h"
#include "base/file.h"
#include "base/local_time.h"
#include "base/subprocess.h"
#include "cli/acting.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/output/table.h"
#include "cli/views/idle_mail.h"
#include "cli/views/usage_text.h"
#include "cluster/slurm_command.h"
#include "query/health_records.h"
#include "query/job_actions.h"
#include "query/usage_records.h"

namespace gpuidx::cli {
namespace {

using watchdog::Decision;

constexpr int kMailPatience = 60;
constexpr size_t kMaxTemplate = 64 << 10;

watchdog::Policy read_policy(const Arguments& arguments) {
  if (!arguments.has("warn-after")) fail("watchdog needs --warn-after, as in --warn-after 1h");
  watchdog::Policy policy{parse_duration(arguments.value("warn-after").value_or(""))};
  if (const auto cancel = arguments.value("cancel-after"))
    policy.cancel_after = parse_duration(*cancel);
  if (policy.cancel_after.value_or(kEndOfTime) <= policy.warn_after) {
    fail("--cancel-after must be longer than --warn-after, so that the owner has time to act");
  }
  policy.cap = arguments.whole_number("cap");
  policy.most_idle = arguments.number("most-idle");
  if (arguments.has("me")) policy.only_user_id = getuid();
  const std::pair<const char*, NameSet&> exemptions[] = {
      {"exempt-users", policy.users},
      {"exempt-accounts", policy.accounts},
      {"exempt-partitions", policy.partitions},
      {"exempt-qos", policy.qos},
      {"exempt-reservations", policy.reservations}};
  for (const auto& [option, names] : exemptions) {
    for (const std::string& name : arguments.list(option)) names.insert({name, lower(name)});
  }
  return policy;
}

std::string read_template(const Arguments& arguments, const watchdog::Policy& policy) {
  const auto path = arguments.value("template");
  if (!path) return kIdleMail;
  const auto file = File::open_if_exists(*path);
  if (!file) fail("{} does not exist", *path);
  if (file->size() > kMaxTemplate) fail("{} is larger than {} KiB", *path, kMaxTemplate >> 10);
  std::string text = file->read_at(0, kMaxTemplate);
  const Run anyone;
  idle_mail(text, {&anyone}, policy);  // so that a mistake shows before a job is idle
  return text;
}

std::vector<watchdog::Job> watched_jobs(const MeasuredRuns& found, Reader& store,
                                        const std::string& cluster) {
  std::set<Gpu> sick;
  NameSet silent;
  for (const health::Standing& finding :
       health::assess(read_health_records(store, {{}, {cluster}}), now())) {
    if (finding.action == health::Action::kNone) continue;
    finding.is_node ? void(silent.insert(finding.card.gpu.node))
                    : void(sick.insert(finding.card.gpu));
  }
  JobActions actions = read_job_actions(store, found.runs);
  std::vector<watchdog::Job> jobs;
  for (const Run& run : found.runs) {
    watchdog::Job job{&run, found.usage.gpus_of(run)};
    for (const HeldGpu& held : job.gpus) {
      job.has_sick_card |= held.gpu && sick.count(*held.gpu) + silent.count(held.gpu->node) != 0;
    }
    for (const Action& action : actions[run.run_id]) {
      if (action.action == "warn") job.warned = action.time;
    }
    jobs.push_back(std::move(job));
  }
  return jobs;
}

Action action_for(const Decision& decision) {
  const Run& run = *decision.run;
  Action action{run.cluster, now(), decision.step == Decision::kWarn ? "warn" : "cancel"};
  action.username = run.username;
  action.jobid = run.jobid;
  action.run_id = run.run_id;
  action.idle_since = decision.idle_since;
  action.reason = fmt::format("{} idle for {}", counted(gpu_count(run.holds()), "GPU"),
                              format_seconds(decision.idle_seconds));
  const std::string* limit = run.find_carried("time_limit");
  if (decision.step == Decision::kCancel && limit != nullptr) {
    action.returned_gpu_seconds =
        gpu_weight(run.holds()) *
        static_cast<double>(std::max<Time>(0, to_integer(*limit).value_or(0) - run.elapsed()));
  }
  return action;
}

void send(const Mail& mail, const std::string& command, const Run& run) {
  if (run.username.empty() || run.username[0] == '-') fail("its owner has no name to write to");
  run_program({{command, "-s", mail.subject, run.username},
               {"SLURM_JOB_ID=" + std::to_string(run.jobid)},
               false,
               mail.body},
              kMailPatience);
}

// By its label, since an array's own id would take all of its tasks.
void cancel(const SlurmConf& conf, const Run& run, const std::string& reason) {
  // Slurm 24.11 refuses AdminComment+=.
  const std::string shown =
      run_slurm_command(conf, {"squeue", "-h", "-j", job_label(run), "-O", "admin_comment:"});
  const std::string before(trim(shown) == "(null)" ? "" : trim(shown));
  run_slurm_command(conf, {"scontrol", "update", "JobId=" + job_label(run),
                           "AdminComment=" + before + (before.empty() ? "" : " ") +
                               "gpuidx watchdog: " + reason});
  run_slurm_command(conf, {"scancel", job_label(run)});
}

std::string decision_object(const Decision& decision, const Action& action, bool acts) {
  const bool is_left = decision.step == Decision::kLeave;
  json::Builder out;
  add_run_heading(out.object(), *decision.run);
  out.number("idle_seconds", decision.idle_seconds)
      .text("action", is_left ? "none" : action.action);
  return out.text_if("why", decision.why_left).boolean("acted", acts && !is_left).finish();
}

void print_nothing_to_do(const watchdog::Policy& policy) {
  fmt::print("No job{} has had all its GPUs idle for {}.\n", policy.only_user_id ? " of yours" : "",
             format_duration(policy.warn_after));
}

int run_watchdog(const Arguments& arguments) {
  Table table(arguments, {{"JobID"},
                          {"User"},
                          {"GPUs", Column::kNumber},
                          {"IdleFor", Column::kNumber},
                          {"Action"},
                          {"Why"}});
  if (table.listed_fields()) return 0;
  const watchdog::Policy policy = read_policy(arguments);
  const std::string text = read_template(arguments, policy);
  const bool acts = arguments.has("act");
  RunQuery query(read_site(arguments), {}, RunQuery::kRunning);
  const SiteConfig& site = query.site();
  const MeasuredRuns found = find_running(query);
  if (!query.store().shows_everyone() || query.live()->hides_jobs) {
    fail("the watchdog must see every job; run it as root or SlurmUser");
  }
  take_warnings();
  const std::vector<watchdog::Job> jobs = watched_jobs(found, query.store(), site.cluster);
  if (acts && !take_warnings().empty())
    fail("nothing was done, since a sick card or an earlier warning may be hidden");

  const auto carry_out = [&](const Decision& decision, const Action& action) {
    const Run& run = *decision.run;
    if (decision.step == Decision::kCancel) cancel(site.slurm.value(), run, action.reason);
    if (decision.step != Decision::kWarn) return;
    send(idle_mail(text, decision, policy), arguments.value("mail-command").value_or(""), run);
  };
  JsonArray array;
  bool has_failed = false;
  bool has_plan = false;
  for (Decision& decision : watchdog::decide(jobs, policy)) {
    const Run& run = *decision.run;
    const Action action = action_for(decision);
    try {
      if (acts) carry_out(decision, action);
    } catch (const Error& error) {
      warn(fmt::format("could not {} job {}: {}", action.action, job_label(run), error.what()));
      decision = {&run, Decision::kLeave, decision.idle_since, decision.idle_seconds, "it failed"};
      has_failed = true;
    }
    const bool is_left = decision.step == Decision::kLeave;
    // If this throws, nothing more is done that could not be recorded.
    if (acts && !is_left) store_action(site.store, action);
    has_plan |= !is_left;
    table.add({job_label(run), run.username, std::to_string(gpu_count(run.holds())),
               format_seconds(decision.idle_seconds), is_left ? "none" : action.action,
               decision.why_left});
    if (arguments.has("json")) array.add(decision_object(decision, action, acts));
  }
  if (arguments.has("json")) {
    array.finish();
  } else if (table.rows().empty() && table.is_for_people()) {
    print_nothing_to_do(policy);
  } else {
    table.print();
    if (has_plan && !acts && table.is_for_people()) fmt::print("{}\n", kOnlyAPlan);
  }
  return has_failed ? 1 : 0;
}

const Registration kWatchdog({
    "watchdog",
    "warn the owners of idle GPUs, and later cancel their jobs",
    "",
    {{"watchdog --warn-after 1h", "who would be warned"},
     {"watchdog --warn-after 1h --act", "warn them; for a timer"},
     {"watchdog --warn-after 1h --cancel-after 2h --act", "and cancel the jobs that stay idle"}},
    Options{{"warn-after", "", "LENGTH",
             "mail the owner once all of a job's GPUs have been idle this long"},
            {"cancel-after", "", "LENGTH", "cancel a warned job that has been idle this long"},
            kActOption,
            kMeOption,
            {"exempt-users", "", "LIST", "leave the jobs of these users alone"},
            {"exempt-accounts", "", "LIST", "and of these accounts"},
            {"exempt-partitions", "", "LIST", "and in these partitions"},
            {"exempt-qos", "", "LIST", "and with these QOS"},
            {"exempt-reservations", "", "LIST", "and in these reservations"},
            {"mail-command", "", "FILE", "is given -s SUBJECT USER, and the text as input", "mail"},
            {"template", "", "FILE", "the mail: a Subject: line, and then its text"},
            {"cap",
             "",
             "COUNT",
             "the most warnings in one run, and the most cancellations",
             "10",
             {1, 100000}},
            {"most-idle",
             "",
             "SHARE",
             "do nothing if more of the measured jobs look idle",
             "0.5",
             {0, 1}}} +
        table_options() + store_options(),
    run_watchdog,
    "It leaves a job alone if any of its GPUs works, or is unmeasured, shared or sick. It cancels "
    "only\n"
    "after a warning was delivered and the time between the two limits was measured as idle.\n"
    "Exit status: 1 if a mail or a cancellation failed.",
});

}  // namespace
}  // namespace gpuidx::cli
