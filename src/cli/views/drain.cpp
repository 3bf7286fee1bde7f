#include "cli/views/drain.h"

#include <fmt/core.h>

#include "base/local_time.h"
#include "base/text.h"

namespace gpuidx::cli {

std::string cluster_option(const std::string& cluster, const std::string& local_cluster) {
  return local_cluster.empty() || cluster == local_cluster ? "" : "-M " + cluster + " ";
}

std::string drain_command(const health::Standing& standing, const std::string& local_cluster) {
  const Card& card = standing.card;
  const std::string option = cluster_option(card.cluster, local_cluster);
  if (!standing.must_leave() || !is_plain(card.gpu.node) ||
      (!option.empty() && !is_plain(card.cluster)))
    return "";
  return fmt::format("gpuidx drain {}{} --act", option,
                     standing.needs_node() ? card.gpu.node : card.gpu.label());
}

std::string drain_reason(const health::Standing& standing) {
  if (!standing.must_leave()) return "";
  if (standing.is_node) return standing.cause;
  const Card& card = standing.card;
  const std::string name = card.serial.empty() ? card.uuid : "serial " + card.serial;
  const std::string head = fmt::format("GPU IDX {}{}: ", card.gpu.index,
                                       name.empty() ? "" : fmt::format(" ({:.60})", name));
  if (standing.action == health::Action::kDrain) return head + standing.cause;
  return fmt::format("{}{}; {}", head, health::meaning_of(standing.problems.at(0)).text,
                     action_name(standing.action));
}

std::string outage_text(const health::Outage& outage) {
  return fmt::format("{} since {}{}{}",
                     outage.is_of_node   ? "its node is drained"
                     : outage.is_waiting ? "being drained"
                                         : "out of service",
                     format_local_time(outage.since), outage.reason.empty() ? "" : ": ",
                     outage.reason);
}

void add_outage(json::Builder& out, const health::Standing& standing) {
  if (!standing.jobs.empty()) out.texts("running_jobs", standing.jobs);
  if (!standing.outage) return;
  const health::Outage& outage = *standing.outage;
  out.object("out_of_service").time_if("@start", outage.since).text_if("reason", outage.reason);
  out.boolean("whole_node", outage.is_of_node).boolean("waiting", outage.is_waiting).end();
}

}  // namespace gpuidx::cli
