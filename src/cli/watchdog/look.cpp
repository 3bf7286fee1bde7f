#include "analysis/health/findings.h"
#include "base/error.h"
#include "base/file.h"
#include "base/warnings.h"
#include "cli/watchdog/round.h"
#include "query/health_records.h"
#include "query/job_actions.h"

namespace gpuidx::cli {
namespace {

// A card that is only to be watched stays in service, and so explains no idle job.
void mark_sick_cards(Reader& store, const std::string& cluster, std::vector<watchdog::Job>& jobs) {
  std::set<Gpu> sick;
  NameSet silent;
  for (const health::Standing& standing :
       health::assess(read_present_health(store, {cluster}), now())) {
    if (standing.action <= health::Action::kWatch) continue;
    if (standing.is_node) {
      silent.insert(standing.card.gpu.node);
    } else {
      sick.insert(standing.card.gpu);
    }
  }
  for (watchdog::Job& job : jobs) {
    for (const HeldGpu& held : job.gpus) {
      job.has_sick_card |= held.gpu && sick.count(*held.gpu) + silent.count(held.gpu->node) != 0;
    }
  }
}

}  // namespace

WatchdogLook::WatchdogLook(const WatchdogSetup& setup) {
  RunFilter filter;
  if (setup.is_trial) filter.users = {std::to_string(setup.policy.only_user_id.value_or(0))};
  RunQuery query(setup.site, filter, RunQuery::kRunning);
  found = find_running(query);
  const LiveCluster& live = query.live().value();
  if (!setup.is_trial && (!query.store().shows_everyone() || live.hides_jobs)) {
    fail("the watchdog must see every job; run it as root or SlurmUser, or try it with --me");
  }
  mail_users = live.mail_users;
  jobs = watchdog::jobs_of(found.runs, found.usage);

  const auto left_out = [&](const std::string& what) {
    warn_incomplete(what);
    is_whole = false;
  };
  mark_sick_cards(*open_reader(setup.site.store, left_out), setup.site.cluster, jobs);
  if (!setup.is_trial || !list_directory(setup.action_store.location).empty()) {
    JobActions actions = read_job_actions(*open_reader(setup.action_store, left_out), found.runs);
    for (watchdog::Job& job : jobs) job.actions = actions[job.run().run_id];
  }
  decisions = watchdog::decide(jobs, setup.policy);
}

}  // namespace gpuidx::cli
