#include <pwd.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>

#include "base/error.h"
#include "base/file.h"
#include "base/local_time.h"
#include "cli/acting.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/output/table.h"
#include "cli/views/idle_mail.h"
#include "cli/watchdog/round.h"
#include "cluster/accounting.h"
#include "cluster/viewer.h"

namespace gpuidx::cli {
namespace {

using watchdog::Decision;

constexpr size_t kMaxTemplate = 64 << 10;

struct ExemptKind {
  const char* option;
  const char* noun;  // as sacctmgr or scontrol takes it
  std::string Run::*field;
  const char* sacctmgr_format;
  const char* scontrol_key = nullptr;
};

constexpr ExemptKind kExemptKinds[] = {
    {"exempt-users", "user", &Run::username, "format=User"},
    {"exempt-accounts", "account", &Run::account, "format=Account"},
    {"exempt-qos", "QOS", &Run::qos, "format=Name"},
    {"exempt-partitions", "partition", &Run::partition, nullptr, "PartitionName="},
    {"exempt-reservations", "reservation", &Run::reservation_name, nullptr, "ReservationName="}};

bool slurm_knows(const SlurmConf& conf, const ExemptKind& kind, const std::string& name) {
  if (kind.field == &Run::username && getpwnam(name.c_str()) != nullptr) return true;
  if (kind.scontrol_key != nullptr) {
    const std::string shown =
        run_slurm_command(conf, {"scontrol", "--all", "--oneliner", "show", kind.noun});
    return shown.find(kind.scontrol_key + name + " ") != std::string::npos;
  }
  // Without accounting, Slurm takes any name for an account.
  if (!has_accounting(conf)) return kind.field == &Run::account;
  const std::string names =
      run_slurm_command(conf, {"sacctmgr", "-nP", "show", kind.noun, kind.sacctmgr_format});
  return contains(split(names, '\n'), name);
}

watchdog::Policy read_policy(const Arguments& arguments) {
  if (!arguments.has("warn-after")) fail("watchdog needs --warn-after, as in --warn-after 1h");
  watchdog::Policy policy{parse_duration(arguments.value("warn-after").value_or(""))};
  const auto read_limit = [&](const char* option) -> std::optional<Time> {
    const auto text = arguments.value(option);
    if (!text) return std::nullopt;
    if (parse_duration(*text) <= policy.warn_after)
      fail("--{} must be longer than --warn-after, so that the owner has time to act", option);
    return parse_duration(*text);
  };
  policy.cancel_after = read_limit("cancel-after");
  policy.cancel_hung_after = read_limit("cancel-hung-after");
  policy.hung_after = read_hung_after(arguments);
  policy.cap = arguments.whole_number("cap");
  policy.most_idle = arguments.number("most-idle");
  if (arguments.has("me")) policy.only_user_id = getuid();
  return policy;
}

// A mistyped name would leave unprotected those whom it was meant for.
void read_exemptions(const Arguments& arguments, const SlurmConf& conf, watchdog::Policy& policy) {
  for (const ExemptKind& kind : kExemptKinds) {
    for (std::string name : arguments.list(kind.option)) {
      if (const auto id = to_uint32(name); id && kind.field == &Run::username)
        name = name_of_user(*id);
      if (!slurm_knows(conf, kind, name) && !slurm_knows(conf, kind, lower(name))) {
        fail("--{}: Slurm knows no {} '{:.80}'; correct the name, or leave it out", kind.option,
             kind.noun, name);
      }
      policy.exemptions.push_back({kind.noun, kind.field, name});
    }
  }
}

std::string read_template(const Arguments& arguments, const watchdog::Policy& policy) {
  const auto path = arguments.value("template");
  if (!path) return kIdleMail;
  const std::optional<std::string> text = read_file(*path);
  if (!text) fail("{} does not exist", *path);
  if (text->size() > kMaxTemplate) fail("{} is larger than {} KiB", *path, kMaxTemplate >> 10);
  const Run anyone;
  const watchdog::Job job{{&anyone}};
  idle_mail(*text, {&job}, policy);  // so that a mistake shows before a job is idle
  return *text;
}

StoreOptions trial_store() {
  const char* home = std::getenv("HOME");
  if (home == nullptr || home[0] != '/')
    fail("--me keeps its records under HOME, which is not set");
  StoreOptions store;
  store.location = std::string(home) + "/.local/state/gpuidx/watchdog";
  store.world_readable = false;
  store.keep_free = 0;
  return store;
}

WatchdogSetup read_setup(const Arguments& arguments) {
  WatchdogSetup setup{{}, read_policy(arguments)};
  setup.mail_command = arguments.value("mail-command").value_or("");
  setup.mail_template = read_template(arguments, setup.policy);
  setup.site = read_site(arguments);
  const std::optional<SlurmConf>& conf = setup.site.slurm;
  if (!conf) fail("the watchdog needs a slurm.conf, to ask slurmctld for the running jobs");
  read_exemptions(arguments, *conf, setup.policy);
  setup.is_trial = arguments.has("me") && !plain_viewer(*conf, getuid()).sees_all;
  setup.action_store = setup.is_trial ? trial_store() : setup.site.store;
  return setup;
}

const char* step_name(const Decision& decision) {
  constexpr const char* kNames[] = {"none", "warn", "cancel"};
  return kNames[decision.step];
}

std::string decision_object(const Decision& decision, bool acts) {
  json::Builder out;
  add_run_heading(out.object(), decision.job->run());
  out.number(decision.is_hung ? "hung_seconds" : "idle_seconds", decision.spell.seconds)
      .text("action", step_name(decision));
  out.text_if("why", decision.why_left);
  return out.boolean("acted", acts && decision.step != Decision::kLeave).finish();
}

std::string why_column(const Decision& decision) {
  if (!decision.is_hung) return decision.why_left;
  return decision.why_left.empty() ? "it hangs" : "it hangs, but " + decision.why_left;
}

void print_nothing_to_do(const watchdog::Policy& policy) {
  fmt::print("No job{} has hung, or had all its GPUs idle, for {}.\n",
             policy.only_user_id ? " of yours" : "", format_length(policy.warn_after));
}

int run_watchdog(const Arguments& arguments) {
  Table table(arguments, {{"JobID"},
                          {"User"},
                          {"GPUs", Column::kNumber},
                          {"IdleFor", Column::kNumber},
                          {"Action"},
                          {"Why"}});
  if (table.listed_fields()) return 0;
  const WatchdogSetup setup = read_setup(arguments);
  WatchdogLook look(setup);
  const bool acts = arguments.has("act");
  const int status = acts && !carry_out(setup, look) ? 1 : 0;
  bool has_plan = false;
  for (const Decision& decision : look.decisions) {
    const watchdog::Job& job = *decision.job;
    has_plan |= decision.step != Decision::kLeave;
    if (table.is_json()) table.add_json(decision_object(decision, acts));
    table.add(Cells{job.label(), job.run().username, std::to_string(job.gpu_count()),
                    Cell::length(std::llround(decision.spell.seconds)), step_name(decision),
                    why_column(decision)});
  }
  if (look.decisions.empty() && table.is_for_people()) {
    print_nothing_to_do(setup.policy);
  } else {
    table.print();
    if (has_plan && !acts && table.is_for_people()) fmt::print("{}\n", kOnlyAPlan);
  }
  return status;
}

const Registration kWatchdog({
    "watchdog",
    "warn the owners of idle or hung jobs, and later cancel them",
    "",
    {{"watchdog --warn-after 1h", "who would be warned"},
     {"watchdog --warn-after 1h --act", "warn them; for a timer"},
     {"watchdog --warn-after 1h --cancel-after 2h --act", "and cancel the jobs that stay idle"}},
    Options{
        {"warn-after", "", "LENGTH", "mail the owner once a job has been idle or hung this long"},
        {"cancel-after", "", "LENGTH", "cancel a warned job that has been idle this long"},
        {"cancel-hung-after", "", "LENGTH", "cancel a warned job that has hung this long"},
        kHungAfterOption,
        kActOption,
        kMeOption,
        {"exempt-users", "", "LIST", "leave the jobs of these users alone"},
        {"exempt-accounts", "", "LIST", "and of these accounts"},
        {"exempt-partitions", "", "LIST", "and in these partitions"},
        {"exempt-qos", "", "LIST", "and with these QOS"},
        {"exempt-reservations", "", "LIST", "and in these reservations"},
        {"mail-command", "", "FILE", "is given -s SUBJECT ADDRESS, and the text as input", "mail"},
        {"template", "", "FILE", "the mail to an idle job: a Subject: line, and then its text"},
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
    "It leaves a job alone if any of its GPUs works, or is unmeasured, shared or sick. It cancels\n"
    "only after a mail that said so, the whole time that the mail gave, and one more idle sample,\n"
    "for which it waits up to three minutes. With --me, any user can try it on their own jobs.\n"
    "Exit status: 1 if a mail, a cancellation or its record failed.",
});

}  // namespace
}  // namespace gpuidx::cli
