#include <chrono>
#include <thread>

#include "base/error.h"
#include "cli/acting.h"
#include "cli/command.h"
#include "cli/service.h"
#include "cli/views/drain.h"

namespace gpuidx::cli {
namespace {

constexpr size_t kLongestReason = 1000;
// For a job to start on a free card.
constexpr Time kHoldPatience = 20;

std::string reason_to_drain(const Arguments& arguments, const ServiceDesk& desk,
                            const ServiceTarget& target) {
  std::string reason = printable(trim(arguments.value("reason").value_or("")));
  if (reason.size() > kLongestReason) fail("--reason is longer than {} bytes", kLongestReason);
  const std::vector<health::Standing> own = desk.standings_of(target);
  if (reason.empty() && !own.empty()) reason = printable(drain_reason(own[0]));
  return reason.empty() ? "no reason was given" : reason;
}

// Empty if there is none that this user can see.
std::string jobs_on_card(const LiveCluster& live, const Gpu& gpu) {
  Strings jobs;
  for (const Run& run : live.runs) {
    if (!run.is_drain() && contains(distinct_gpus(run.holds()), gpu))
      jobs.push_back(printable(fmt::format("job {} of {}", job_label(run), run.username)));
  }
  return join(jobs, " and ");
}

// What the card's holder waits for; empty if nothing is known.
std::string obstacle_to_hold(const ServiceDesk& desk, const ServiceTarget& target) {
  const LiveNode& node = desk.node_of(target);
  if (node.is_drained || node.is_down)
    return fmt::format("{0} is back in service (gpuidx resume {0})", node.name);
  const std::string jobs = jobs_on_card(desk.live(), target.gpu());
  return jobs.empty() ? "" : jobs + " has ended";
}

bool is_held(const ServiceDesk& desk, const ServiceTarget& target) {
  const DrainJob* job = desk.live().drain_of(target.gpu());
  return job != nullptr && !job->is_waiting();
}

HoldTerms terms_or_refusal(const ServiceDesk& desk, const ServiceTarget& target) {
  for (const health::Standing& standing : desk.standings_of(target)) {
    if (standing.needs_node()) fail("it needs a reboot, which would end the job that holds it");
  }
  return choose_hold_terms(desk.conf(), desk.live(), target.node, desk.given_terms());
}

template <typename Step>
auto or_offer_the_node(const ServiceTarget& target, const Step& step) {
  try {
    return step();
  } catch (const Error& error) {
    fail("{} cannot be held alone: {}. To drain its whole node: gpuidx drain {} --act",
         target.label(), error.what(), target.node);
  }
}

void print_card_plan(const ServiceDesk& desk, const ServiceTarget& target) {
  if (is_held(desk, target)) return fmt::print("{} is drained already.\n", target.label());
  const HoldTerms terms = or_offer_the_node(target, [&] { return terms_or_refusal(desk, target); });
  fmt::print("To drain {}, a job of root's in partition {} will hold it. Running jobs go on.\n",
             target.label(), printable(terms.partition));
  if (const std::string obstacle = obstacle_to_hold(desk, target); !obstacle.empty())
    fmt::print("  {} takes no new job until {}.\n", target.node, obstacle);
  fmt::print(
      "  It costs a core and {} MB. Jobs that need the whole node wait, and so does scontrol "
      "reboot.\n",
      terms.megabytes);
  if (!terms.preempted_by.empty()) {
    fmt::print(
        "  A job of {} can preempt it, and then gets the card. gpuidx drain {} is safe from "
        "that.\n",
        printable(terms.preempted_by), target.node);
  }
}

void wait_for_hold(ServiceDesk& desk, const ServiceTarget& target) {
  const Time deadline = now() + kHoldPatience;
  for (desk.ask_again(); now() < deadline && obstacle_to_hold(desk, target).empty();
       desk.ask_again()) {
    const bool is_reserved = !hold_reservations(desk.conf(), target.node).empty();
    if (is_held(desk, target) && (!is_reserved || !awaited_cards(desk.live(), target.node).empty()))
      return;
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
  }
}

void drain_card(ServiceDesk& desk, const ServiceTarget& target) {
  std::set<uint32_t> wanted = awaited_cards(desk.live(), target.node);
  const bool is_new = !is_held(desk, target);
  if (is_new) wanted.insert(target.gpu().index);
  // With nothing wanted, this clears what a drain that was cut short has left.
  if (is_new || wanted.empty())
    or_offer_the_node(target,
                      [&] { hold_cards(desk.conf(), target.node, wanted, desk.given_terms()); });
}

void tell_of_hold(ServiceDesk& desk, const ServiceTarget& target) {
  wait_for_hold(desk, target);
  const DrainJob* job = desk.live().drain_of(target.gpu());
  if (job == nullptr)
    fail(
        "no job could hold {0}. Has it a File= in gres.conf? To drain its whole node: gpuidx drain "
        "{1} --act",
        target.label(), target.node);
  if (!job->is_waiting()) {
    return fmt::print(
        "{0} is out of service, held by job {1}. To undo that: gpuidx resume {0} --act\n",
        target.label(), job->jobid);
  }
  const std::string obstacle = obstacle_to_hold(desk, target);
  fmt::print("No new job gets {}. The node's other cards return once {}.\n", target.label(),
             obstacle.empty() ? fmt::format("its holder has started (see squeue -n {})", kDrainJob)
                              : obstacle);
}

void print_node_plan(const LiveNode& node) {
  if (node.is_drained)
    return fmt::print("{} is drained already: {}\n", node.name, printable(node.reason));
  fmt::print("To drain {}, Slurm will give no new job any of its {}. Running jobs go on.\n",
             node.name, counted(node.gpu_count(), "GPU"));
}

int run_drain(const Arguments& arguments) {
  ServiceDesk desk(arguments, !arguments.has("reason"));
  for (const ServiceTarget& target : desk.targets()) {
    reason_to_drain(arguments, desk, target);
    target.index ? print_card_plan(desk, target) : print_node_plan(desk.node_of(target));
  }
  if (!arguments.has("act")) {
    fmt::print("{}\n", kOnlyAPlan);
    return 0;
  }
  for (const ServiceTarget& target : desk.targets()) {
    const std::string reason = reason_to_drain(arguments, desk, target);
    const bool is_new = !target.index && !desk.node_of(target).is_drained;
    if (target.index) {
      drain_card(desk, target);
    } else if (is_new) {
      run_slurm_command(desk.conf(), {"scontrol", "update", "NodeName=" + target.node,
                                      "State=DRAIN", "Reason=gpuidx: " + reason});
      fmt::print("{0} is out of service. To undo that: gpuidx resume {0} --act\n", target.node);
    }
    if (is_new || !desk.is_recorded_as_drained(target)) desk.record(target, "drain", reason);
    if (target.index) tell_of_hold(desk, target);
  }
  return 0;
}

const Registration kDrainCommand({
    "drain",
    "take one card out of service, or a whole node",
    "GPU|NODE...",
    {{"drain n1:2", "the plan, and what it costs"},
     {"drain n1:2 --reason 'RMA 4711' --act", "no new job gets this card; the others stay"},
     {"drain n1 --act", "the whole node, by Slurm's own drain"}},
    Options{{"reason", "", "TEXT", "why (default: what gpuidx health says of it)"}} +
        service_options(),
    run_drain,
    "No job is ended. Slurm cannot drain one GPU, so a job of root's named gpuidx-drain holds it.\n"
    "If that job is lost, as in a reboot, health is critical until you run this again.",
});

}  // namespace
}  // namespace gpuidx::cli
