#include <fmt/core.h>

#include <utility>

#include "base/host_list.h"
#include "base/local_time.h"
#include "cli/suspects/words.h"
#include "cli/views/drain.h"

namespace gpuidx::cli {
namespace {

using suspects::Verdict;

constexpr size_t kNamedUsers = 6;
constexpr size_t kNamedAlternatives = 8;
constexpr size_t kMarksInALine = 72;
constexpr size_t kListedFailures = 15;

bool has_mostly_failed(const Suspicion& row) { return 3 * row.tally.failures > row.tally.runs; }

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
      return has_mostly_failed(row)
                 ? fmt::format(
                       "many of its jobs failed, but nothing points to this {}: what else they "
                       "held, or the jobs themselves, explain that",
                       unit)
                 : "its failures are what its jobs would have had anywhere";
  }
}

std::string some_of(Strings names, size_t most) {
  const size_t others = names.size() - std::min(names.size(), most);
  names.resize(names.size() - others);
  return join(names, ", ") + (others == 0 ? "" : fmt::format(" and {} more", others));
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
        fault_name(health::fault_of_xid(seen.xid)), format_local_time(seen.last)));
  }
  return join(pieces, ", ");
}

std::string earlier_slots(const Suspicion& row) {
  if (row.life == nullptr) return "";
  Strings pieces;
  for (const health::Stay* stay : row.life->stays) {
    if (stay->until != 0 && !(stay->card.gpu == row.gpu()))
      pieces.push_back(stay->card.gpu.label() + " until " + format_local_time(stay->until));
  }
  return join(pieces, ", ");
}

// Adds the lines that have a text, and its heading before the first of them.
struct Part {
  Strings& lines;
  const char* heading;

  void add(const char* label, const std::string& text, bool is_wanted = true) {
    if (!is_wanted || text.empty()) return;
    if (heading != nullptr) lines.emplace_back(std::exchange(heading, nullptr));
    lines.push_back(fmt::format("  {:<13}{}", label, text));
  }
};

void tell_what_happened(const Suspicion& row, Strings& lines) {
  Part part{lines, "What happened"};

  const bool count_convicts =
      !calls_for_action(row.verdict) || 2 * row.expected <= static_cast<double>(row.tally.failures);
  part.add(
      "Failures",
      fmt::format(
          "{} of {} failed{}", row.tally.failures, counted(row.tally.runs, "run"),
          count_convicts
              ? fmt::format(", where {:.1f} were expected", row.expected)
              : "; such runs fail elsewhere too, so the verdict rests on how and where these did"),
      row.tally.runs != 0);
  part.add("Since", format_local_time(row.since), row.since != 0);
  part.add("Until", format_local_time(row.until) + "; later runs look normal", row.until != 0);
  part.add("Pattern", "they end " + row.pattern, !row.pattern.empty());
  part.add("In steps",
           fmt::format("in {} of them a step failed, and the job went on as if all were well",
                       row.in_steps),
           row.in_steps != 0);
  part.add("Killed",
           fmt::format("{} of them were killed, as interactive sessions are; those convict no card",
                       row.killed),
           2 * row.killed > row.tally.failures);
  part.add("Xids", xids_line(row));
  part.add("Also hit", fold_hosts(row.fellow_nodes));
  part.add("UUID", row.card.uuid);
  part.add("PCI address", row.card.pci_address);
  part.add("Was in", earlier_slots(row));
  part.add("Repaired", format_local_time(row.repaired) + "; earlier runs do not count",
           row.repaired != 0);
}

void compare(const Suspicion& row, Strings& lines) {
  Part part{lines, calls_for_action(row.verdict) ? "Why it is not the users' code" : "To compare"};
  part.add("Users hit", some_of(row.users, kNamedUsers));
  part.add("Elsewhere",
           fmt::format("{} of their {} failed in that time", row.elsewhere.failures,
                       counted(row.elsewhere.runs, "run")),
           row.elsewhere.runs != 0);
  part.add(row.index ? "Other cards" : "Its cards", siblings_line(row));
  part.add("First to die",
           fmt::format("its task, in {} of {} where that is known", row.first_to_fail.failures,
                       counted(row.first_to_fail.runs, "wider job")),
           row.first_to_fail.failures != 0);
  part.add("Hardware",
           fmt::format("it reported an error just before {} of the failures", row.alarmed),
           row.alarmed != 0);
  part.add("Or else", some_of(row.alternatives, kNamedAlternatives));
}

void tell_next_steps(const Suspicion& row, const SuspectContext& context, Strings& lines) {
  Part part{lines, "What to do next"};
  const std::string option = cluster_option(row.cluster, context.local_cluster);
  const bool can_name_it = option.empty() || is_plain(row.cluster);
  const std::string deciding = deciding_command(row, context);
  part.add("To decide",
           "before you drain it, run a one-GPU PROGRAM like those that failed on each card:",
           !deciding.empty());
  part.add("", deciding);
  part.add("", fmt::format("If task N fails and the others pass, it is {}:N.", row.node),
           !deciding.empty());
  part.add("To drain", context.drain_command(row));
  if (const health::Standing* standing = context.standing_of(row);
      standing != nullptr && standing->outage)
    part.add("Handled", outage_text(*standing->outage));
  const bool is_convicted =
      row.verdict == Verdict::kSuspect || row.verdict == Verdict::kHardwareErrors;
  part.add(
      "For a ticket", "gpuidx card " + option + row.label(),
      is_convicted && row.index && row.repaired_later == 0 && can_name_it && is_plain(row.node));
  part.add("Look at",
           fmt::format("gpuidx jobs {}{}-j {}", option,
                       row.in_steps + row.first_to_fail.runs == 0 ? "" : "--steps ",
                       join(row.jobs, ",")),
           can_name_it && !row.jobs.empty());
}

void draw_days(const std::vector<CardRun>& runs, Time repaired, Strings& lines) {
  std::multimap<Time, char> by_time;
  if (repaired > runs[0].run.start) by_time.emplace(repaired, '|');
  for (const auto& [slot, run, outcome] : runs)
    by_time.emplace(run.start, "X.-"[static_cast<int>(outcome.result)]);
  std::map<std::string, std::string> days;
  for (const auto& [time, mark] : by_time) days[format_local(time, "%F")] += mark;
  for (const auto& [date, marks] : days) {
    for (size_t at = 0; at < marks.size(); at += kMarksInALine) {
      lines.push_back(
          fmt::format("  {:<10}  {}", at == 0 ? date : "", marks.substr(at, kMarksInALine)));
    }
  }
}

void list_failures(const std::vector<CardRun>& runs, Strings& lines) {
  Strings failures;
  for (const auto& [slot, run, outcome] : runs) {
    if (outcome.result != suspects::Result::kFailed) continue;
    failures.push_back(fmt::format("  {:<12} {}  {:>10}  {:<16} {:>2} GPU  {:<10} {}",
                                   job_label(run), format_local_time(run.start),
                                   format_length(run.elapsed()), outcome.ending,
                                   gpu_count(run.holds()), run.username, run.job_name));
  }
  if (!failures.empty()) lines.insert(lines.end(), {"", "Its latest failures:"});
  lines.insert(lines.end(), failures.end() - std::min(failures.size(), kListedFailures),
               failures.end());
}

}  // namespace

Strings explain(const Suspicion& row, const SuspectContext& context, bool draws_runs) {
  Strings lines = {fmt::format("{} in {}, {}: {}.", row.label(), row.cluster,
                               verdict_name(row.verdict), meaning_of(row))};
  tell_what_happened(row, lines);
  compare(row, lines);
  tell_next_steps(row, context, lines);
  if (!draws_runs) return lines;
  for (const auto& [gpu, runs] : row.timelines) {
    lines.insert(lines.end(), {"", "Runs on " + gpu.label() +
                                       " (X failed, . passed, - does not count, | repair):"});
    draw_days(runs, row.repaired, lines);
    list_failures(runs, lines);
  }
  return lines;
}

}  // namespace gpuidx::cli
