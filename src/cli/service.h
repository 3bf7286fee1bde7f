#pragma once

// What drain and resume share.

#include "cluster/card_hold.h"
#include "query/fleet.h"

namespace gpuidx::cli {

// One card or node that is to leave service or return.
struct ServiceTarget {
  std::string node;
  std::optional<uint32_t> index;

  Gpu gpu() const { return {node, index.value_or(0)}; }
  std::string label() const { return index ? gpu().label() : node; }
};

Options service_options();

class ServiceDesk {
 public:
  // Throws Error for an operand that slurmctld does not know. A store that fails stops nothing.
  ServiceDesk(const Arguments& arguments, bool with_suspects);

  const std::vector<ServiceTarget>& targets() const { return targets_; }
  const SiteConfig& site() const { return site_; }
  const SlurmConf& conf() const { return site_.slurm.value(); }
  const HoldTerms& given_terms() const { return terms_; }
  const LiveCluster& live() const { return live_.value(); }
  const LiveNode& node_of(const ServiceTarget& target) const {
    return *live().node_named(target.node);
  }
  void ask_again() { live_ = ask_controller(conf()); }

  // The card's, or those of the node and its cards: the most pressing first.
  std::vector<health::Standing> standings_of(const ServiceTarget& target) const;
  bool is_recorded_as_drained(const ServiceTarget& target) const;
  // Warns if it cannot.
  void record(const ServiceTarget& target, const char* action, const std::string& reason) const;

 private:
  SiteConfig site_;
  HoldTerms terms_;
  std::optional<LiveCluster> live_;
  std::vector<ServiceTarget> targets_;
  std::vector<health::Standing> standings_;
  std::vector<Action> actions_;
};

}  // namespace gpuidx::cli
