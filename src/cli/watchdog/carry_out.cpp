#include <chrono>
#include <list>
#include <thread>

#include "base/error.h"
#include "base/local_time.h"
#include "base/subprocess.h"
#include "base/warnings.h"
#include "cli/views/idle_mail.h"
#include "cli/views/usage_text.h"
#include "cli/watchdog/round.h"
#include "query/job_actions.h"

namespace gpuidx::cli {
namespace {

using watchdog::Decision;

constexpr int kMailPatience = 60;
constexpr std::chrono::seconds kLongestPause{10};

// One for each part of the job.
std::vector<Action> actions_for(const Decision& decision, const watchdog::Policy& policy) {
  const bool cancels = decision.step == Decision::kCancel;
  std::vector<Action> actions;
  for (const Run* run : decision.job->parts) {
    Action action{run->cluster, 0, cancels ? "cancel" : "warn"};
    action.username = run->username;
    action.jobid = run->jobid;
    action.run_id = run->run_id;
    action.idle_since = decision.spell.span.from;
    action.reason =
        fmt::format("{} {} for {}", counted(decision.job->gpu_count(), "GPU"),
                    decision.is_hung ? "hung" : "idle", format_seconds(decision.spell.seconds));
    if (!cancels) action.grace = policy.grace(decision.is_hung);
    if (const auto limit = run->time_limit(); cancels && limit) {
      const Time left = *limit - run->elapsed() + run->suspended_seconds;
      action.returned_gpu_seconds =
          gpu_weight(run->holds()) * static_cast<double>(std::max<Time>(0, left));
    }
    actions.push_back(std::move(action));
  }
  return actions;
}

void leave(Decision& decision, const std::string& why) {
  decision.step = Decision::kLeave;
  decision.why_left = why;
}

class WatchdogRound {
 public:
  WatchdogRound(const WatchdogSetup& setup, WatchdogLook& look)
      : setup_(setup), conf_(setup.site.slurm.value()), look_(look) {
    for (Decision& decision : look.decisions) {
      if (decision.step != Decision::kLeave) pending_.push_back(&decision);
    }
  }

  bool run() {
    if (pending_.empty()) return true;
    const Time decided = now();
    try {
      ActionLog log(setup_.action_store);
      require_whole(look_);
      for (Decision* decision : std::list(pending_)) {
        if (decision->step == Decision::kWarn) take(log, *decision, *decision);
      }
      cancel_once_confirmed(log, decided);
    } catch (const Error& error) {
      warn(fmt::format("the watchdog has stopped: {}", error.what()));
      for (Decision* decision : pending_) leave(*decision, "the watchdog has stopped");
      return false;
    }
    return !has_failed_;
  }

 private:
  static void require_whole(const WatchdogLook& look) {
    if (!look.is_whole) fail("a sick card or an earlier warning may be hidden");
  }

  // The samples that a decision rests on may be minutes old, and the job at work again.
  void cancel_once_confirmed(ActionLog& log, Time decided) {
    const Time deadline = now() + watchdog::kStaleAfter;
    for (std::chrono::seconds pause{1}; !pending_.empty() && now() < deadline;) {
      std::this_thread::sleep_for(pause);
      pause = std::min(2 * pause, kLongestPause);
      const WatchdogLook again(setup_);
      require_whole(again);
      for (Decision* first : std::list(pending_)) reconsider(log, *first, decided, again);
    }
    for (Decision* decision : pending_) leave(*decision, "no newer sample came");
  }

  void reconsider(ActionLog& log, Decision& first, Time decided, const WatchdogLook& again) {
    const auto second = std::find_if(
        again.decisions.begin(), again.decisions.end(),
        [&](const Decision& each) { return each.job->run().run_id == first.job->run().run_id; });
    const bool is_idle = second != again.decisions.end();
    if (is_idle && second->confirms(first, decided)) {
      first.spell = second->spell;
      take(log, *second, first);
    } else if (!is_idle || second->step != Decision::kCancel) {
      leave(first, is_idle && second->step == Decision::kLeave ? second->why_left
                   : first.is_hung                             ? "it no longer hangs"
                                                               : "it is no longer idle");
      pending_.remove(&first);
    }
  }

  // A fault of the store is thrown, so that nothing is done that could not be recorded.
  void take(ActionLog& log, const Decision& decision, Decision& shown) {
    const watchdog::Job& job = *decision.job;
    const std::vector<Action> actions = actions_for(decision, setup_.policy);
    const bool is_ours = log.begin(actions[0], job.run(), job.actions.size());
    pending_.remove(&shown);
    if (!is_ours) return leave(shown, "another watchdog does it");
    try {
      if (decision.step == Decision::kWarn) {
        mail(decision);
      } else {
        cancel(job, actions[0].reason);
      }
    } catch (const Error& error) {
      warn(fmt::format("could not {} job {}: {}", actions[0].action, job.label(), error.what()));
      leave(shown, "it failed");
      has_failed_ = true;
      // The program's own words may name the owner, and `forget` could not take that out.
      return log.abandon("it failed");
    }
    log.finish(actions);
  }

  void mail(const Decision& decision) const {
    const Run& run = decision.job->run();
    const Mail mail =
        idle_mail(decision.is_hung ? kHungMail : setup_.mail_template, decision, setup_.policy);
    const std::string address =
        mail_address(run, look_.mail_users[run.jobid], conf_.get("maildomain"));
    run_program({{setup_.mail_command, "-s", mail.subject, address},
                 {"SLURM_JOB_ID=" + std::to_string(run.jobid)},
                 false,
                 mail.body},
                kMailPatience);
  }

  void cancel(const watchdog::Job& job, const std::string& reason) const {
    if (!setup_.is_trial) add_admin_comment(job_label(job.run()), "gpuidx watchdog: " + reason);
    run_slurm_command(conf_, {"scancel", job.label()});
  }

  // Slurm 24.11 refuses AdminComment+=.
  void add_admin_comment(const std::string& label, const std::string& comment) const {
    const std::string shown =
        run_slurm_command(conf_, {"squeue", "-h", "-j", label, "-O", "admin_comment:"});
    const std::string before(trim(shown) == "(null)" ? "" : trim(shown));
    run_slurm_command(conf_, {"scontrol", "update", "JobId=" + label,
                              "AdminComment=" + before + (before.empty() ? "" : " ") + comment});
  }

  const WatchdogSetup& setup_;
  const SlurmConf& conf_;
  WatchdogLook& look_;
  std::list<Decision*> pending_;
  bool has_failed_ = false;
};

}  // namespace

bool carry_out(const WatchdogSetup& setup, WatchdogLook& look) {
  return WatchdogRound(setup, look).run();
}

}  // namespace gpuidx::cli
