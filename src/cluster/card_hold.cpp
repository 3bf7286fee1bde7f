#include "cluster/card_hold.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/file.h"
#include "record/health.h"

namespace gpuidx {
namespace {

// What each job runs, as root on the node. It asks slurmctld for its card: the environment may have
// device numbers. Root can lift a limit only once the job runs.
constexpr const char* kHoldScript = R"sh(#!/bin/bash
name=$1 node=$2 reservation=$3 mark=$4 wanted=("${@:5}")
unset "${!SQUEUE_@}" "${!SCANCEL_@}" "${!SCONTROL_@}" SLURM_CLUSTERS
insist() { until "$@"; do sleep 5; done; }
insist scontrol update JobId="$SLURM_JOB_ID" TimeLimit=UNLIMITED
index=$(insist scontrol -d show job "$SLURM_JOB_ID" | sed -n 's/^ *Nodes=.*(IDX:\([0-9]*\)).*/\1/p')
[[ -n $index ]] || wanted=() # Without File= in gres.conf there is none, and this only clears up.
[[ -z $index || " ${wanted[*]} " == *" $index "* ]] || exec sleep infinity

mkdir -p -m 755 "${mark%/*}"
umask 077
exec 9>"$mark$index" && flock -w 10 9
insist scontrol update JobId="$SLURM_JOB_ID" ReservationName= Comment="$node:$index"
held=$(insist squeue -ah -u root -n "$name" -w "$node" -t R,S -o '%v %k')
for each in "${wanted[@]}"; do
  grep -qxF "(null) $node:$each" <<<"$held" || exec sleep infinity
done
while [[ $(insist scontrol -o show reservation) == *"ReservationName=$reservation "* ]]; do
  scancel -u root -n "$name" -R "$reservation"
  scontrol delete ReservationName="$reservation" || sleep 1
done
[[ -z $index ]] || exec sleep infinity
)sh";

void end_reservation(const SlurmConf& conf, const std::string& node, const std::string& name) {
  try {
    run_slurm_command(conf, {"scancel", "-Q", "-u", kDrainUser, "-n", kDrainJob, "-R", name});
    run_slurm_command(conf, {"scontrol", "delete", "ReservationName=" + name});
  } catch (const Error&) {
    // The job that got the card may have been quicker.
    if (contains(hold_reservations(conf, node), name)) throw;
  }
}

bool are_held(const LiveCluster& live, const std::string& node, const std::set<uint32_t>& indices) {
  return std::all_of(indices.begin(), indices.end(), [&](uint32_t index) {
    const DrainJob* job = live.drain_of({node, index});
    return job != nullptr && !job->is_waiting();
  });
}

// One for each card, since nothing says which of them a job will get.
void submit_holders(const SlurmConf& conf, const std::string& node,
                    const std::set<uint32_t>& indices, const std::string& reservation,
                    const HoldTerms& given) {
  // Only now is it certain which jobs are on the node.
  const LiveCluster live = ask_controller(conf);
  const HoldTerms terms = choose_hold_terms(conf, live, node, given);
  Strings words = {"sbatch",        "--job-name", kDrainJob,     "--nodelist",   node,
                   "--reservation", reservation,  "--partition", terms.partition};
  for (const std::string_view option :
       split("--nodes=1 --ntasks=1 --cpus-per-task=1 --gres=gpu:1 --gres-flags=disable-binding "
             "--time=10 "
             "--time-min=1 --no-requeue --chdir=/ --output=/dev/null",
             ' '))
    words.emplace_back(option);
  words.push_back(fmt::format("--mem={}M", terms.megabytes));
  words.push_back(fmt::format("--comment={}:{}", node, fmt::join(indices, ",")));
  if (!terms.qos.empty()) words.push_back("--qos=" + terms.qos);
  if (!terms.account.empty()) words.push_back("--account=" + terms.account);
  words.insert(words.end(), {"/dev/stdin", kDrainJob, node, reservation,
                             drain_mark_prefix(usual_jobs_directory(), node)});
  for (const uint32_t index : indices) words.push_back(std::to_string(index));
  const LiveNode* known = live.node_named(node);
  for (uint32_t i = 0; known != nullptr && i < known->gpu_count(); ++i)
    run_slurm_command(conf, words, kHoldScript);
}

}  // namespace

std::set<uint32_t> awaited_cards(const LiveCluster& live, const std::string& node) {
  std::set<uint32_t> indices;
  for (const DrainJob& job : live.drains) {
    for (const Gpu& gpu : job.gpus) {
      if (gpu.node == node && !are_held(live, node, {gpu.index})) indices.insert(gpu.index);
    }
  }
  return indices;
}

Strings hold_reservations(const SlurmConf& conf, const std::string& node) {
  Strings names;
  for (Shown& each : scontrol_show(conf, {"reservation"})) {
    if (each["Nodes"] == node &&
        starts_with(each["ReservationName"], fmt::format("{}-{}-", kDrainJob, node)))
      names.push_back(each["ReservationName"]);
  }
  return names;
}

void hold_cards(const SlurmConf& conf, const std::string& node, const std::set<uint32_t>& indices,
                const HoldTerms& given) {
  const Strings earlier = hold_reservations(conf, node);
  const std::string name = fmt::format("{}-{}-{:x}", kDrainJob, node, stable_hash(unique_name()));
  if (!indices.empty()) {
    // MAINT also keeps out the jobs of another reservation. FLEX lets one of ours leave it.
    run_slurm_command(conf, {"scontrol", "create", "reservation", "ReservationName=" + name,
                             "Nodes=" + node, "Users=root", "StartTime=now", "Duration=UNLIMITED",
                             "Flags=MAINT,IGNORE_JOBS,FLEX"});
    try {
      submit_holders(conf, node, indices, name, given);
    } catch (const Error&) {
      // One of the first may have got the card, and ended the reservation.
      if (!are_held(ask_controller(conf), node, indices)) {
        end_reservation(conf, node, name);
        throw;
      }
    }
  }
  for (const std::string& each : earlier) end_reservation(conf, node, each);
  if (!indices.empty() && are_held(ask_controller(conf), node, indices))
    end_reservation(conf, node, name);
}

void release_card(const SlurmConf& conf, const Gpu& gpu, const HoldTerms& given) {
  std::set<uint32_t> others = awaited_cards(ask_controller(conf), gpu.node);
  if (others.erase(gpu.index) != 0 || others.empty()) hold_cards(conf, gpu.node, others, given);
  for (const DrainJob& job : ask_controller(conf).drains) {
    if (!job.is_waiting() && contains(job.gpus, gpu))
      run_slurm_command(conf, {"scancel", std::to_string(job.jobid)});
  }
}

}  // namespace gpuidx
