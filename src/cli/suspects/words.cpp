#include "cli/suspects/words.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numeric>

#include "base/local_time.h"
#include "cli/views/drain.h"

namespace gpuidx::cli {
namespace {

using suspects::Verdict;

std::string time_or_nothing(Time time) { return time == 0 ? "" : format_local_time(time); }

double to_tenths(double value) { return std::round(value * 10) / 10; }

// "32 GPUs", "8 nodes" or both.
std::string places_of(const suspects::Ranking& ranking) {
  Strings places;
  if (ranking.gpus > 0) places.push_back(counted(ranking.gpus, "GPU"));
  if (ranking.unindexed_nodes > 0) places.push_back(counted(ranking.unindexed_nodes, "node"));
  return join(places, " and ");
}

std::string shortcoming_of(const suspects::Ranking& ranking) {
  const size_t places = ranking.gpus + ranking.unindexed_nodes;
  if (ranking.tally.runs == 0) return "no run with GPUs failed or passed in this window";
  if (places < 2) {
    return fmt::format("there is no second {} to compare with", ranking.gpus > 0 ? "GPU" : "node");
  }
  if (ranking.users < 2) return "all runs are one user's, and a verdict takes several users";
  if (2 * ranking.thinly_used_gpus <= places) return "";
  return fmt::format("of {}, {} had fewer than {} runs", places_of(ranking),
                     ranking.thinly_used_gpus, suspects::kEnoughRuns);
}

size_t grave_rows(const SuspectAnswer& answer, const std::string& cluster) {
  return std::count_if(answer.rows.begin(), answer.rows.end(), [&](const Suspicion& row) {
    return row.cluster == cluster && row.needs_action();
  });
}

std::string headline_of(const SuspectAnswer& answer, const std::string& cluster) {
  if (const size_t grave = grave_rows(answer, cluster); grave > 0)
    return fmt::format("{} to act on in {}.", counted(grave, "finding"), cluster);
  const size_t faulty =
      std::count_if(answer.rows.begin(), answer.rows.end(), [&](const Suspicion& row) {
        return row.cluster == cluster && row.verdict == Verdict::kHardwareErrors &&
               row.repaired_later == 0;
      });
  if (faulty == 0) return fmt::format("No suspect to show in {}.", cluster);
  return fmt::format(
      "{} in {} reported hardware errors, though the jobs' failures alone convict none.",
      counted(faulty, "card"), cluster);
}

std::string xid_list(const Suspicion& row) {
  std::set<uint32_t> xids;
  for (const XidSighting& seen : row.xids) xids.insert(seen.xid);
  return fmt::format("{}", fmt::join(xids, ","));
}

}  // namespace

Fields suspect_fields(const Suspicion& row) {
  return {{{"Cluster"}, row.cluster},
          {{"GPU", Column::kWhole}, row.label()},
          {{"Verdict"}, std::string(verdict_name(row.verdict))},
          {{"Since"}, time_or_nothing(row.since)},
          {{"Until"}, time_or_nothing(row.until)},
          {{"Runs", Column::kNumber}, std::to_string(row.tally.runs)},
          {{"Failed", Column::kNumber}, std::to_string(row.tally.failures)},
          {{"Expected", Column::kNumber}, fmt::format("{:.1f}", row.expected)},
          {{"Users", Column::kNumber}, std::to_string(row.users.size())},
          {{"Evidence", Column::kNumber},
           row.tally.runs == 0 ? "" : fmt::format("{:.1f}", row.evidence)},
          {{"Xids"}, xid_list(row)},
          {{"Jobs"}, join(row.jobs, ",")},
          {{"Node"}, row.node},
          {{"UUID"}, row.card.uuid},
          {{"PCI"}, row.card.pci_address},
          {{"Repaired"}, time_or_nothing(row.repaired)}};
}

std::string usual_suspect_format(const SuspectAnswer& answer) {
  const auto if_any = [&](const char* column, bool (*has)(const Suspicion&)) {
    return std::any_of(answer.rows.begin(), answer.rows.end(), has) ? column : "";
  };
  return fmt::format("{}GPU,Verdict,Since,{}Runs,Failed,Expected,Users,Evidence{}",
                     answer.clusters.size() > 1 ? "Cluster," : "",
                     if_any("Until,", [](const Suspicion& row) { return row.until != 0; }),
                     if_any(",Xids", [](const Suspicion& row) { return !row.xids.empty(); }));
}

Strings summarise(const SuspectAnswer& answer) {
  Strings sentences;
  for (const auto& [cluster, examined] : answer.clusters) {
    const suspects::Ranking& ranking = examined.ranking;
    if (ranking.tally.runs == 0 || !examined.is_chosen) continue;
    sentences.push_back(fmt::format(
        "{} Compared {} of {} on {}, from {} to {}; {:.0f}% failed.", headline_of(answer, cluster),
        counted(ranking.tally.runs, "run"), counted(ranking.users, "user"), places_of(ranking),
        format_local_time(ranking.span.from), format_local_time(ranking.span.to),
        100. * ranking.tally.failures / ranking.tally.runs));
  }
  for (const Suspicion& row : answer.rows) {
    if (row.repaired_later == 0 || row.verdict > Verdict::kHardwareErrors) continue;
    sentences.push_back(fmt::format("{} in {} has since been repaired or replaced, at {}.",
                                    row.label(), row.cluster,
                                    format_local_time(row.repaired_later)));
  }
  return sentences;
}

Strings shortcomings(const SuspectAnswer& answer) {
  if (answer.clusters.empty()) return {"Too little history to judge: " + shortcoming_of({}) + "."};
  if (!answer.has_choice)
    return {"Nothing to judge: the options choose no GPU that had a run in this window."};
  Strings sentences;
  for (const auto& [cluster, examined] : answer.clusters) {
    if (!examined.is_chosen) continue;
    const std::string reason = shortcoming_of(examined.ranking);
    if (!reason.empty() && grave_rows(answer, cluster) == 0) {
      sentences.push_back(fmt::format("Too little history to judge {}: {}.", cluster, reason));
    }
    if (examined.ranking.unindexed_runs == 0) continue;
    sentences.push_back(fmt::format("Compared by node alone in {}, for lack of GPU indices: {}.",
                                    cluster, counted(examined.ranking.unindexed_runs, "run")));
  }
  return sentences;
}

const health::Standing* SuspectContext::standing_of(const Suspicion& row) const {
  return row.repaired_later != 0 ? nullptr
                                 : find_standing(standings, row.cluster, row.node, row.index);
}

std::string SuspectContext::drain_command(const Suspicion& row) const {
  const health::Standing* standing = standing_of(row);
  return standing != nullptr ? cli::drain_command(*standing, local_cluster) : "";
}

// A job cannot ask for an index. One that holds the whole node can bind its tasks to them.
std::string deciding_command(const Suspicion& row, const SuspectContext& context) {
  if (row.alternatives.empty() || row.node_gpus == 0 || context.drain_command(row).empty())
    return "";
  Indices indices(row.node_gpus);
  std::iota(indices.begin(), indices.end(), 0);
  return fmt::format(
      "sbatch {0}{1}-w {2} --exclusive --gres=gpu:{3} -n{3} "
      "--wrap 'srun -l -K0 --gpu-bind=map_gpu:{4} PROGRAM'",
      cluster_option(row.cluster, context.local_cluster),
      is_plain(row.partition) ? "-p " + row.partition + " " : "", row.node, row.node_gpus,
      fmt::join(indices, ","));
}

std::string suspect_to_json(const Suspicion& row, const SuspectContext& context) {
  json::Builder out;
  out.object().text("cluster", row.cluster).text("node", row.node);
  if (row.index) out.integer("gpu_index", *row.index).text("gpu_id", row.gpu().id());
  out.text("verdict", verdict_name(row.verdict));
  if (row.tally.runs != 0) out.number("evidence", to_tenths(row.evidence));
  out.time_if("since", row.since).time_if("until", row.until);
  out.integer("runs", row.tally.runs).integer("failures", row.tally.failures);
  out.number("expected_failures", to_tenths(row.expected)).texts("users", row.users);
  if (row.since != 0) {
    out.integer("step_failures", row.in_steps).integer("killed_failures", row.killed);
    out.integer("failures_after_errors", row.alarmed);
    out.integer("traced_failures", row.first_to_fail.runs);
    out.integer("traced_here", row.first_to_fail.failures);
    out.integer("runs_elsewhere", row.elsewhere.runs);
    out.integer("failures_elsewhere", row.elsewhere.failures);
  }
  out.text_if("pattern", row.pattern).texts("jobs", row.jobs).array("siblings");
  for (const auto& [index, tally] : row.siblings) {
    out.object().integer("gpu_index", index).integer("runs", tally.runs);
    out.integer("failures", tally.failures).end();
  }
  out.end().texts("alternatives", row.alternatives).texts("outage_nodes", row.fellow_nodes);
  out.text_if("gpu_uuid", row.card.uuid).text_if("pci_address", row.card.pci_address);
  out.time_if("repaired", row.repaired).time_if("repaired_later", row.repaired_later);
  out.array("xids");
  for (const XidSighting& seen : row.xids) {
    out.object().integer("gpu_index", seen.index).integer("xid", seen.xid);
    out.text("kind", fault_name(health::fault_of_xid(seen.xid)));
    out.time_if("last_seen", seen.last).end();
  }
  out.end().text_if("drain_command", context.drain_command(row));
  out.text_if("deciding_command", deciding_command(row, context));
  if (const health::Standing* standing = context.standing_of(row)) add_outage(out, *standing);
  if (!row.timelines.empty()) out.array("timeline");
  for (const auto& [gpu, runs] : row.timelines) {
    for (const auto& [slot, run, outcome] : runs) {
      constexpr const char* kResults[] = {"failed", "passed", "ignored"};
      out.object().text("gpu_id", slot.id()).text("run_id", run.run_id).integer("jobid", run.jobid);
      out.text_if("username", run.username).time_if("@start", run.start).time_if("@end", run.end);
      out.text("state", run.state.name()).text_if("exit_code", run.exit_code);
      out.text("result", kResults[static_cast<int>(outcome.result)]).end();
    }
  }
  return out.finish();
}

}  // namespace gpuidx::cli
