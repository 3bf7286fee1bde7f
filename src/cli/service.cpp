#include "cli/service.h"

#include <unistd.h>

#include "base/error.h"
#include "base/host_list.h"
#include "base/settings.h"
#include "base/warnings.h"
#include "cli/acting.h"
#include "cli/filters.h"
#include "cluster/viewer.h"
#include "store/writer.h"

namespace gpuidx::cli {
namespace {

std::vector<ServiceTarget> read_targets(const Arguments& arguments, const LiveCluster& live) {
  std::vector<ServiceTarget> targets;
  for (const std::string& word : arguments.operands()) {
    if (names_gpu(word)) {
      for (const Gpu& gpu : parse_gpus(word)) targets.push_back({gpu.node, gpu.index});
    } else {
      for (const std::string& node : expand_hosts(word)) targets.push_back({node, std::nullopt});
    }
  }
  if (targets.empty()) fail("name a card, as in n1:2, or a whole node");
  for (const ServiceTarget& target : targets) {
    const LiveNode* node = live.node_named(target.node);
    if (node == nullptr || !is_plain(target.node))
      fail("slurmctld shows no node '{:.80}' with GPUs", target.node);
    if (target.index >= node->gpu_count())
      fail("there is no {}: the node has {}, counted from 0", target.label(),
           counted(node->gpu_count(), "GPU"));
    if (target.index && arguments.has("act") && getuid() != 0)
      fail("a card is held by a job of root's; run this as root");
  }
  return targets;
}

}  // namespace

Options service_options() {
  return Options{
             kActOption,
             {"partition", "p", "NAME", "of the holding job (default: the safest of the node's)"},
             {"account", "A", "NAME", "of the holding job (default: root's own)"},
             {"qos", "q", "NAME", "of the holding job (default: root's own)"},
             {"clusters", "M", "NAME", "refuse unless this machine is of that cluster"}} +
         store_options();
}

ServiceDesk::ServiceDesk(const Arguments& arguments, bool with_suspects)
    : site_(read_site(arguments)),
      terms_{arguments.value("partition").value_or(""), arguments.value("qos").value_or(""),
             arguments.value("account").value_or("")} {
  if (!site_.slurm) fail("this needs slurmctld, and this machine has no slurm.conf");
  if (!allows(read_clusters(arguments), site_.cluster))
    fail("this machine is of the cluster {}; run this on one of {:.80}", site_.cluster,
         join(arguments.list("clusters"), ","));
  ask_again();
  targets_ = read_targets(arguments, live());
  NameSet nodes;
  for (const ServiceTarget& target : targets_) nodes.insert(target.node);
  try {
    const auto store = open_reader(site_.store, warn);
    actions_ = read_service_actions(*store, {{}, {site_.cluster}});
    const SuspectAnswer suspects =
        with_suspects ? usual_suspects(*store, {site_.cluster}) : SuspectAnswer();
    standings_ = look_at_fleet(*store, {{site_.cluster}, nodes, live_, suspects.rows});
  } catch (const Error& error) {
    warn(fmt::format("the cards' health is not known: {}", error.what()));
  }
}

std::vector<health::Standing> ServiceDesk::standings_of(const ServiceTarget& target) const {
  std::vector<health::Standing> own = standings_;
  drop_if(own, [&](const health::Standing& each) {
    return target.index ? each.label() != target.label() : each.card.gpu.node != target.node;
  });
  // Whatever is done about it already.
  for (health::Standing& each : own) each.outage.reset();
  health::sort_by_urgency(own);
  return own;
}

bool ServiceDesk::is_recorded_as_drained(const ServiceTarget& target) const {
  const std::vector<health::Standing> own = standings_of(target);
  const std::string uuid = target.index && !own.empty() ? own[0].card.uuid : "";
  const std::vector<Action> drains = open_drains(actions_);
  return std::any_of(drains.begin(), drains.end(), [&](const Action& drain) {
    return drain.place() == target.label() || (!uuid.empty() && drain.gpu_uuid == uuid);
  });
}

void ServiceDesk::record(const ServiceTarget& target, const char* action,
                         const std::string& reason) const {
  Action taken{site_.cluster, now(), action};
  // Times are whole seconds, and the later of two counts.
  for (const Action& earlier : actions_) {
    if (earlier.place() == target.label()) taken.time = std::max(taken.time, earlier.time + 1);
  }
  const std::string caller = getuid() == 0 ? from_environment("SUDO_USER") : "";
  taken.username = caller.empty() ? name_of_user(getuid()) : caller;
  taken.reason = reason;
  taken.node = target.node;
  taken.gpu_index = target.index;
  const std::vector<health::Standing> own = standings_of(target);
  if (target.index && !own.empty()) taken.gpu_uuid = own[0].card.uuid;
  try {
    const auto writer = open_writer(site_.store);
    write_all(*writer, std::vector{taken}, "it was");
    writer->make_searchable();
  } catch (const Error& error) {
    warn_incomplete(
        fmt::format("this {} has no record yet, so run it again later: {}", action, error.what()));
  }
}

}  // namespace gpuidx::cli
