#include "base/error.h"
#include "base/host_list.h"
#include "cluster/card_hold.h"
#include "cluster/gres_text.h"

namespace gpuidx {
namespace {

// For a shell and Slurm's commands.
constexpr int64_t kHoldMegabytes = 100;

int64_t tier_of(Shown partition) { return to_integer(partition["PriorityTier"]).value_or(0); }

// Why the partition will not do; empty if it will.
std::string unfitness_of(Shown& partition, const HoldTerms& terms) {
  if (partition["OverSubscribe"] == "EXCLUSIVE" || partition["ExclusiveUser"] == "YES")
    return "gives out whole nodes";
  if (partition["State"] != "UP") return "is not up";
  if (partition["DisableRootJobs"] == "YES") return "takes no job of root's";
  if (partition["ReqResv"] == "YES") return "takes jobs only in a reservation";
  if (to_integer(partition["MinNodes"]) > 1) return "takes no job of one node";
  const Strings accounts = split_list(partition["AllowAccounts"]);
  const std::string account = terms.account.empty() ? kDrainUser : terms.account;
  if (!accounts.empty() && accounts[0] != "ALL" && !contains(accounts, account))
    return "is closed to the account " + account + " (see --account)";
  return "";
}

// The users' runs on the node.
std::vector<const Run*> runs_on_node(const LiveCluster& live, const std::string& node) {
  std::vector<const Run*> runs;
  for (const Run& run : live.runs) {
    if (!run.is_drain() && contains(expand_hosts(run.nodes), node)) runs.push_back(&run);
  }
  return runs;
}

// The highest tier that preempts none of the jobs that are there.
void choose_partition(const SlurmConf& conf, const std::string& node,
                      const std::vector<const Run*>& runs, bool has_preemption, HoldTerms& terms) {
  std::vector<Shown> partitions = scontrol_show(conf, {"partition"});
  drop_if(partitions, [&](Shown& each) {
    return each["Nodes"] == "(null)" || !contains(expand_hosts(each["Nodes"]), node);
  });
  std::stable_sort(partitions.begin(), partitions.end(),
                   [](const Shown& a, const Shown& b) { return tier_of(a) > tier_of(b); });
  Strings refusals;
  for (Shown& partition : partitions) {
    const std::string& name = partition["PartitionName"];
    if (!terms.partition.empty() && name != terms.partition) continue;
    std::string why = unfitness_of(partition, terms);
    for (Shown& other : partitions) {
      const auto is_in_it = [&](const Run* run) {
        return run->partition == other["PartitionName"];
      };
      if (has_preemption && tier_of(other) < tier_of(partition) && other["PreemptMode"] != "OFF" &&
          std::any_of(runs.begin(), runs.end(), is_in_it))
        why = "could preempt a job that runs there";
    }
    if (!why.empty()) {
      refusals.push_back(fmt::format("partition {} {}", name, why));
      continue;
    }
    if (has_preemption && partition["PreemptMode"] != "OFF" &&
        tier_of(partition) < tier_of(partitions[0]))
      terms.preempted_by = "partition " + partitions[0]["PartitionName"];
    terms.partition = name;
    return;
  }
  fail("{}", refusals.empty() ? "its node is in no such partition" : join(refusals, ", and "));
}

void check_qos(const SlurmConf& conf, const std::vector<const Run*>& runs, HoldTerms& terms) {
  if (terms.qos.empty()) terms.qos = "normal";
  const std::string table =
      run_slurm_command(conf, {"sacctmgr", "-nP", "show", "qos", "format=Name,Preempt"});
  for (const std::string_view line : split(table, '\n')) {
    const auto cells = split(line, '|');
    if (cells.size() < 2) continue;
    const Strings victims = split_list(cells[1]);
    if (contains(victims, terms.qos)) terms.preempted_by = fmt::format("QOS {}", cells[0]);
    for (const Run* run : runs) {
      if (cells[0] == terms.qos && contains(victims, run->qos))
        fail("a job with QOS {} could preempt job {} (see --qos)", terms.qos, job_label(*run));
    }
  }
}

}  // namespace

std::vector<Shown> scontrol_show(const SlurmConf& conf, const Strings& what) {
  Strings words = {"scontrol", "--all", "--details", "--oneliner", "show"};
  words.insert(words.end(), what.begin(), what.end());
  const std::string text = run_slurm_command(conf, words);
  std::vector<Shown> things;
  for (const std::string_view line : split(text, '\n')) {
    Shown thing;
    for (const std::string_view word : split(line, ' ')) {
      if (const size_t equals = word.find('='); equals != word.npos)
        thing.emplace(word.substr(0, equals), word.substr(equals + 1));
    }
    if (!thing.empty()) things.push_back(std::move(thing));
  }
  return things;
}

HoldTerms choose_hold_terms(const SlurmConf& conf, const LiveCluster& live, const std::string& node,
                            HoldTerms given) {
  if (ends_with(conf.get("selecttype"), "linear")) fail("select/linear gives out whole nodes");
  Shown shown = scontrol_show(conf, {"node", node}).at(0);
  for (const GresItem& item : parse_gres(shown["Gres"], kNodeIndexListBytes)) {
    if (item.is_shared() && item.count > 0) fail("its node shares cards out as {}", item.name);
  }
  if (shown["Gres"].find("no_consume") != std::string::npos) fail("its node's GPUs are no_consume");

  given.megabytes = std::min(kHoldMegabytes, to_integer(shown["RealMemory"]).value_or(1));
  const std::vector<const Run*> runs = runs_on_node(live, node);
  const std::string preemption = lower(conf.get("preempttype"));
  choose_partition(conf, node, runs, ends_with(preemption, "partition_prio"), given);
  if (ends_with(preemption, "qos")) check_qos(conf, runs, given);
  return given;
}

}  // namespace gpuidx
