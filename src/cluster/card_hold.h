#pragma once

// Slurm cannot drain one GPU, nor be asked for one by its index. So the node is reserved, a job is
// sent for each of its cards, and the one that gets the card stays and ends the reservation.

#include <set>

#include "cluster/live.h"

namespace gpuidx {

// How the jobs are submitted. What is empty is chosen, or left to Slurm.
struct HoldTerms {
  std::string partition = {};
  std::string qos = {};
  std::string account = {};
  int64_t megabytes = 0;
  std::string preempted_by = {};  // what could end the job; empty if nothing can
};

// Completes the terms so that the jobs preempt nobody. Throws Error if no card of this node can be
// held alone, and says why.
HoldTerms choose_hold_terms(const SlurmConf& conf, const LiveCluster& live, const std::string& node,
                            HoldTerms given);

// The node's cards that jobs wait for.
std::set<uint32_t> awaited_cards(const LiveCluster& live, const std::string& node);

// From its return on, no new job gets the cards, and the node waits for no other. Each call works
// in a reservation of its own, so it can follow one that was cut short. Throws Error, having undone
// its work.
void hold_cards(const SlurmConf& conf, const std::string& node, const std::set<uint32_t>& indices,
                const HoldTerms& given);

// Ends the job that holds the card, or the wait for it.
void release_card(const SlurmConf& conf, const Gpu& gpu, const HoldTerms& given);

// Those of hold_cards.
Strings hold_reservations(const SlurmConf& conf, const std::string& node);

// What `scontrol show` says of each thing. A value ends at its first space.
using Shown = std::map<std::string, std::string>;
std::vector<Shown> scontrol_show(const SlurmConf& conf, const Strings& what);

}  // namespace gpuidx
