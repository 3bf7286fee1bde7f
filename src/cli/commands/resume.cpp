#include "cli/acting.h"
#include "cli/command.h"
#include "cli/service.h"
#include "store/writer.h"

namespace gpuidx::cli {
namespace {

bool is_out(const ServiceDesk& desk, const ServiceTarget& target) {
  if (target.index) return desk.live().drain_of(target.gpu()) != nullptr;
  return desk.node_of(target).is_drained || desk.node_of(target).state == "down";
}

void print_resume_plan(const ServiceDesk& desk, const ServiceTarget& target, bool is_repaired) {
  const LiveNode& node = desk.node_of(target);
  if (!is_out(desk, target)) {
    fmt::print("{} is not drained.\n", target.label());
  } else if (target.index) {
    fmt::print("To resume {}, the job of root's that holds it will be cancelled.\n",
               target.label());
  } else {
    fmt::print("To resume {}, Slurm's state will be cleared: {}\n", node.name,
               printable(node.reason));
  }
  if (target.index && node.is_drained)
    fmt::print("  Its node stays drained until: gpuidx resume {} --act\n", node.name);
  if (is_repaired)
    return fmt::print("  It starts clean: earlier faults and failures no longer count.\n");
  for (const health::Standing& each : desk.standings_of(target)) {
    const bool stays_out =
        !target.index && !each.is_node && desk.live().drain_of(each.card.gpu) != nullptr;
    if (stays_out) {
      fmt::print("  {} stays drained.\n", each.label());
    } else if (each.must_leave() && (each.is_suspect || !each.problems.empty())) {
      fmt::print("  {} is still critical: {}. After a repair, add --repaired.\n", each.label(),
                 printable(each.cause));
    }
  }
}

void record_repair(const ServiceDesk& desk, const ServiceTarget& target) {
  std::vector<Card> cards;
  for (uint32_t index = 0; index < desk.node_of(target).gpu_count(); ++index) {
    if (target.index.value_or(index) == index)
      cards.push_back({desk.site().cluster, {target.node, index}, now(), "manual"});
  }
  const auto writer = open_writer(desk.site().store);
  write_all(*writer, cards, "the repair was");
  writer->make_searchable();
}

int run_resume(const Arguments& arguments) {
  const bool is_repaired = arguments.has("repaired");
  const ServiceDesk desk(arguments, !is_repaired);
  for (const ServiceTarget& target : desk.targets()) print_resume_plan(desk, target, is_repaired);
  if (!arguments.has("act")) {
    fmt::print("{}\n", kOnlyAPlan);
    return 0;
  }
  for (const ServiceTarget& target : desk.targets()) {
    // First, so that no job's failure on the mended card is taken for an earlier one.
    if (is_repaired) record_repair(desk, target);
    if (target.index) {
      release_card(desk.conf(), target.gpu(), desk.given_terms());
    } else if (is_out(desk, target)) {
      run_slurm_command(desk.conf(),
                        {"scontrol", "update", "NodeName=" + target.node, "State=RESUME"});
    }
    if (is_out(desk, target) || desk.is_recorded_as_drained(target)) {
      desk.record(target, "resume", is_repaired ? "repaired" : "");
      fmt::print("{} is resumed.\n", target.label());
    }
  }
  return 0;
}

const Registration kResumeCommand({
    "resume",
    "put a drained card or node back in service",
    "GPU|NODE...",
    {{"resume n1:2", "the plan, and whether the card is still sick"},
     {"resume n1:2 --repaired --act", "back in service, with a clean record"},
     {"resume n1 --act", "the node; its drained cards stay drained"}},
    Options{{"repaired", "", nullptr, "its earlier faults and failures no longer count"}} +
        service_options(),
    run_resume,
    "A new card needs no --repaired, as it starts clean by itself.",
});

}  // namespace
}  // namespace gpuidx::cli
