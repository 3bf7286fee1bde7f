#include "cli/suspects/words.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <cmath>

#include "base/host_list.h"
#include "base/local_time.h"
#include "cli/views/drain.h"

namespace gpuidx::cli {
namespace {

using suspects::Verdict;

constexpr size_t kNamedUsers = 6;

std::string counted(size_t count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string time_or_nothing(Time time) { return time == 0 ? "" : format_local_time(time); }

double to_tenths(double value) { return std::round(value * 10) / 10; }

std::string meaning_of(const Suspicion& row) {
  const char* unit = row.index ? "card" : "node";
  switch (row.verdict) {
    case Verdict::kSuspect:
      return fmt::format("jobs of several users fail on this {} far more than elsewhere", unit);
    case Verdict::kAmbiguous:
      return "something makes these jobs fail, but they shared more than this " + std::string(unit);
    case Verdict::kHardwareErrors:
      return "the driver reported faults, though the jobs' fates prove nothing yet";
    case Verdict::kWeak:
      return "more failures than expected, but too few to rule out chance";
    case Verdict::kOneUser:
      return "the excess is one user's, so it may lie with their jobs";
    case Verdict::kOutage:
      return row.fellow_nodes.empty()
                 ? "no jobs that started elsewhere meanwhile show that it was alone"
                 : "other nodes had the same trouble at the same time";
    case Verdict::kTooFewJobs:
      return fmt::format("fewer than {} runs are too few to judge by", suspects::kEnoughRuns);
    default:
      return "its failures are what its jobs would have had anywhere";
  }
}

std::string failures_line(const Suspicion& row) {
  return fmt::format("{} of {} failed, where {:.1f} were expected", row.tally.failures,
                     counted(row.tally.runs, "run"), row.expected);
}

std::string users_line(Strings users) {
  const size_t others = users.size() - std::min(users.size(), kNamedUsers);
  users.resize(users.size() - others);
  return join(users, ", ") + (others == 0 ? "" : fmt::format(" and {} more", others));
}

std::string siblings_line(const Suspicion& row) {
  Strings pieces;
  for (const auto& [index, tally] : row.siblings) {
    pieces.push_back(fmt::format("IDX {}: {}/{}", index, tally.failures, tally.runs));
  }
  return pieces.empty() ? "" : join(pieces, ", ") + " failed";
}

std::string xids_line(const Suspicion& row) {
  Strings pieces;
  for (const XidSighting& seen : row.xids) {
    pieces.push_back(fmt::format(
        "{}{} ({}, by {})", seen.xid, row.index ? "" : fmt::format(" on IDX {}", seen.index),
        xid_kind_name(suspects::kind_of_xid(seen.xid)), format_local_time(seen.last)));
  }
  return join(pieces, ", ");
}

std::string xids_cell(const Suspicion& row) {
  std::set<uint32_t> xids;
  for (const XidSighting& seen : row.xids) xids.insert(seen.xid);
  return fmt::format("{}", fmt::join(xids, ","));
}

std::string shortcoming_of(const suspects::Ranking& ranking) {
  if (ranking.tally.runs == 0) return "no run with GPU indices failed or passed in this window";
  if (ranking.gpus < 2) return "there is no second GPU to compare with";
  if (ranking.users < 2) return "all runs are one user's, and a verdict takes several users";
  if (2 * ranking.thinly_used_gpus <= ranking.gpus) return "";
  return fmt::format("{} of {} had fewer than {} runs", ranking.thinly_used_gpus,
                     counted(ranking.gpus, "GPU"), suspects::kEnoughRuns);
}

size_t grave_rows(const SuspectAnswer& answer, const std::string& cluster) {
  return std::count_if(answer.rows.begin(), answer.rows.end(), [&](const Suspicion& row) {
    return row.cluster == cluster && row.needs_action();
  });
}

}  // namespace

std::vector<Column> suspect_columns() {
  return {{"Cluster"},
          {"GPU", Column::kWhole},
          {"Verdict"},
          {"Since"},
          {"Until"},
          {"Runs", Column::kNumber},
          {"Failed", Column::kNumber},
          {"Expected", Column::kNumber},
          {"Users", Column::kNumber},
          {"Evidence", Column::kNumber},
          {"Xids"},
          {"Jobs"},
          {"Node"},
          {"UUID"},
          {"PCI"},
          {"Repaired"}};
}

Strings suspect_cells(const Suspicion& row) {
  return {row.cluster,
          row.label(),
          std::string(verdict_name(row.verdict)),
          time_or_nothing(row.since),
          time_or_nothing(row.until),
          std::to_string(row.tally.runs),
          std::to_string(row.tally.failures),
          fmt::format("{:.1f}", row.expected),
          std::to_string(row.users.size()),
          row.tally.runs == 0 ? "" : fmt::format("{:.1f}", row.evidence),
          xids_cell(row),
          join(row.jobs, ","),
          row.node,
          row.card.uuid,
          row.card.pci_address,
          time_or_nothing(row.card.repaired)};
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
    if (ranking.tally.runs == 0) continue;
    const size_t grave = grave_rows(answer, cluster);
    sentences.push_back(fmt::format(
        "{} in {}. Compared {} of {} on {}, from {} to {}; {:.0f}% failed.",
        grave == 0 ? "No suspect to show" : counted(grave, "finding") + " to act on", cluster,
        counted(ranking.tally.runs, "run"), counted(ranking.users, "user"),
        counted(ranking.gpus, "GPU"), format_local_time(examined.span.from),
        format_local_time(examined.span.to), 100. * ranking.tally.failures / ranking.tally.runs));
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
  Strings sentences;
  for (const auto& [cluster, examined] : answer.clusters) {
    const std::string reason = shortcoming_of(examined.ranking);
    if (!reason.empty() && grave_rows(answer, cluster) == 0) {
      sentences.push_back(fmt::format("Too little history to judge {}: {}.", cluster, reason));
    }
    if (examined.unindexed_runs == 0) continue;
    sentences.push_back(fmt::format("Left out of {} for lack of GPU indices: {}.", cluster,
                                    counted(examined.unindexed_runs, "run")));
  }
  return sentences;
}

std::string drain_command(const Suspicion& row, const std::string& local_cluster) {
  if (!row.needs_action()) return "";
  const std::string what = row.index ? fmt::format("GPU IDX {}", *row.index) : "whole node";
  return drain_command(row.node, row.cluster, local_cluster,
                       fmt::format("{} {}", what, verdict_name(row.verdict)));
}

Strings explain(const Suspicion& row, const std::string& drain) {
  Strings lines = {fmt::format("{} in {}, {}: {}.", row.label(), row.cluster,
                               verdict_name(row.verdict), meaning_of(row))};
  const auto add = [&](const char* heading, const std::string& text) {
    if (!text.empty()) lines.push_back(fmt::format("  {:<13}{}", heading, text));
  };
  add("UUID", row.card.uuid);
  add("PCI address", row.card.pci_address);
  if (row.card.repaired != 0) {
    add("Repaired", format_local_time(row.card.repaired) + "; earlier runs do not count");
  }
  add("Since", time_or_nothing(row.since));
  if (row.until != 0) add("Until", format_local_time(row.until) + "; later runs look normal");
  if (row.tally.runs != 0) add("Failures", failures_line(row));
  add("Pattern", row.pattern.empty() ? "" : "they end " + row.pattern);
  add("Their users", users_line(row.users));
  add(row.index ? "Other cards" : "Its cards", siblings_line(row));
  add("Or else", join(row.alternatives, ", "));
  add("Also hit", fold_hosts(row.fellow_nodes));
  add("Xids", xids_line(row));
  add("Look at", row.jobs.empty() ? "" : "gpuidx jobs -j " + join(row.jobs, ","));
  add("To drain", drain);
  return lines;
}

void add_suspect_fields(json::Builder& out, const Suspicion& row, const std::string& drain) {
  out.text("cluster", row.cluster).text("node", row.node);
  if (row.index) out.integer("gpu_index", *row.index).text("gpu_id", row.gpu().id());
  out.text("verdict", verdict_name(row.verdict));
  if (row.tally.runs != 0) out.number("evidence", to_tenths(row.evidence));
  out.time_if("since", row.since).time_if("until", row.until);
  out.integer("runs", row.tally.runs).integer("failures", row.tally.failures);
  out.number("expected_failures", to_tenths(row.expected)).texts("users", row.users);
  out.text_if("pattern", row.pattern).texts("jobs", row.jobs).array("siblings");
  for (const auto& [index, tally] : row.siblings) {
    out.object().integer("gpu_index", index).integer("runs", tally.runs);
    out.integer("failures", tally.failures).end();
  }
  out.end().texts("alternatives", row.alternatives).texts("outage_nodes", row.fellow_nodes);
  out.text_if("gpu_uuid", row.card.uuid).text_if("pci_address", row.card.pci_address);
  out.time_if("repaired", row.card.repaired).time_if("repaired_later", row.repaired_later);
  out.array("xids");
  for (const XidSighting& seen : row.xids) {
    out.object().integer("gpu_index", seen.index).integer("xid", seen.xid);
    out.text("kind", xid_kind_name(suspects::kind_of_xid(seen.xid)));
    out.time_if("last_seen", seen.last).end();
  }
  out.end().text_if("drain_command", drain);
}

}  // namespace gpuidx::cli
