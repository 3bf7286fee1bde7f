#include "cli/job/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "analysis/health/advice.h"
#include "base/host_list.h"
#include "base/local_time.h"

namespace gpuidx::cli {
namespace {

constexpr size_t kLongestName = 48;

using JobFindings = std::vector<JobFinding>;

template <typename Item, typename Fold>
std::string fold_briefly(std::vector<Item> items, const Fold& fold) {
  const size_t all = items.size();
  while (items.size() > 1 && fold(items).size() > kLongestName) items.resize(items.size() / 2);
  return fold(items) +
         (items.size() < all
              ? fmt::format(" and {} more", with_thousands(std::to_string(all - items.size())))
              : "");
}

// One for each kind of event, with all the cards that had it.
void add_event_findings(const Diagnosis& diagnosis, JobFindings& findings) {
  std::map<std::string, std::pair<const CardEvent*, std::set<Gpu>>> by_words;
  for (const CardEvent& event : diagnosis.events) {
    auto& [first, gpus] = by_words[tell_event(event)];
    if (first == nullptr) first = &event;
    gpus.insert(event.gpu);
  }
  for (const auto& [words, seen] : by_words) {
    const CardEvent& first = *seen.first;
    const health::Meaning meaning = health::meaning_of(first);
    JobFinding finding{
        "", "", first.is_timed ? first.time : 0, {seen.second.begin(), seen.second.end()}};
    finding.text = name_gpus(finding.gpus) + " " + words;
    if (meaning.fault >= health::Fault::kFirmware) {
      finding.kind = "card_fault";
    } else if (first.xid && meaning.action == health::Action::kNone) {
      finding.kind = "application_error";
      finding.text += ", which is no fault of a card";
    }
    finding.text += ".";
    findings.push_back(std::move(finding));
  }
}

// "exit code 1", "signal 11 (Segmentation fault)"
std::string tell_exit(const std::string& exit_code) {
  const auto parts = split(exit_code, ':');
  const uint32_t signal = parts.size() == 2 ? to_uint32(parts[1]).value_or(0) : 0;
  if (signal > 0 && signal < 32)
    return fmt::format("signal {} ({})", signal, strsignal(static_cast<int>(signal)));
  return fmt::format("exit code {:.20}",
                     signal == 0 && !parts.empty() ? parts[0] : std::string_view(exit_code));
}

std::string tell_the_others(const FirstDeath& death, const Run& run, bool hangs) {
  const auto nodes = [](size_t count) {
    return count == 1 ? "the other node" : "the other " + counted(count, "node");
  };
  if (death.followers > 0) {
    const Time lag = death.last_follower - death.time();
    const bool are_all = death.followers + 1 == gpu_nodes(run.holds()).size();
    return fmt::format(", and {} followed within {}{}",
                       are_all ? nodes(death.followers) : counted(death.followers, "more node"),
                       format_length(std::max<Time>(1, lag)),
                       death.is_order_sure ? "" : ", going by clocks that differ");
  }
  if (!run.is_live() || death.waiting.empty()) return "";
  return fmt::format(", while {} {}", name_nodes(death.waiting),
                     hangs ? "kept waiting" : "went on");
}

JobFinding death_finding(const FirstDeath& death, const Run& run, bool hangs) {
  const Step& step = death.step;
  const bool is_worker = !step.worker_exit_code.empty();
  const std::string who =
      step.failed_gpus.empty()
          ? fmt::format("{}'s {}", step.node, is_worker ? "worker" : "task")
          : fmt::format("The {} on {}", is_worker ? "worker" : "task", name_gpus(death.gpus()));
  std::string text = fmt::format("{} died with {} in step {}{}.", who,
                                 tell_exit(is_worker ? step.worker_exit_code : step.exit_code),
                                 step.step_id, tell_the_others(death, run, hangs));
  if (death.failed_steps > 1)
    text += fmt::format(" That was the last of {}.", counted(death.failed_steps, "failed step"));
  return {"first_to_fail", text, death.time(), death.gpus(), {step.node}};
}

JobFinding hang_finding(const Hang& hang, const Run& run) {
  std::string text = fmt::format(
      "The job {} for {}: {} stayed at 100% without touching memory, at {:.0f} W where work took "
      "{:.0f} W.",
      hang.lasts && run.is_live() ? "has hung" : "hung", format_length(hang.length()),
      counted(hang.spinning.size(), "GPU"), hang.watts, hang.watts_at_work);
  if (!hang.odd.empty())
    text +=
        fmt::format(" Only {} {}.", name_gpus(hang.odd), hang.odd_ones_spin ? "did so" : "did not");
  return {"hang", text, hang.span.from, hang.odd};
}

// One for all that have the same reason.
void add_slow_findings(const Diagnosis& diagnosis, JobFindings& findings) {
  std::map<std::string, JobFinding> by_reason;
  for (const SlowCard& slow : diagnosis.slow) {
    const std::string& reason = diagnosis.slow_reasons.at(slow.gpu);
    JobFinding& finding = by_reason[reason];
    finding.gpus.push_back(slow.gpu);
    if (finding.time != 0 && finding.time <= slow.span.from) continue;
    finding.time = slow.span.from;
    finding.text = fmt::format(
        " ran at {} MHz for {}, beside the others' {} MHz. The driver {}.",
        with_thousands(fmt::format("{:.0f}", slow.megahertz)), format_length(slow.seconds),
        with_thousands(fmt::format("{:.0f}", slow.others_megahertz)),
        reason.empty() ? "gave no reason" : fmt::format("says that {:.60} slowed it down", reason));
  }
  for (auto& [reason, finding] : by_reason) {
    finding.kind = "slow_card";
    finding.text.insert(0, name_gpus(finding.gpus));
    findings.push_back(std::move(finding));
  }
}

std::optional<JobFinding> ending_finding(const RunReview& review) {
  const Run& run = review.run;
  switch (run.state) {
    case State::kNodeFail:
    case State::kBootFail: {
      const Strings nodes = expand_hosts(run.failed_node.empty() ? run.nodes : run.failed_node);
      const std::string which = nodes.size() == 1 ? nodes[0] : "one of its nodes";
      return JobFinding{"node_failure",
                        fmt::format("Slurm ended the job because {} failed.", which),
                        run.end,
                        {},
                        nodes.size() == 1 ? nodes : Strings()};
    }
    case State::kOutOfMemory:
      return JobFinding{"out_of_memory", "The job ran out of its nodes' memory, which --mem sets.",
                        run.end};
    case State::kTimeout:
    case State::kDeadline:
      return JobFinding{"time_limit",
                        run.state == State::kTimeout ? "The job reached its time limit."
                                                     : "The job reached its deadline.",
                        run.end};
    case State::kPreempted:
      return JobFinding{"preempted", "The job was preempted.", run.end};
    case State::kCancelled:
      for (const Action& action : review.actions) {
        if (action.action == "cancel")
          return JobFinding{"cancelled", "The watchdog cancelled the job: " + action.reason + ".",
                            run.end};
      }
      return JobFinding{"cancelled", "The job was cancelled.", run.end};
    case State::kFailed:
      return JobFinding{"",
                        run.exit_code.empty()
                            ? "The job failed."
                            : "The job failed with " + tell_exit(run.exit_code) + ".",
                        run.end};
    default:
      return std::nullopt;
  }
}

void add_idle_finding(const RunReview& review, JobFindings& findings) {
  if (!review.idleness.is_conclusive) return;
  std::vector<Gpu> unused;
  for (const HeldGpu& held : review.gpus) {
    if (held.gpu && held.used_time().used < 1) unused.push_back(*held.gpu);
  }
  if (!unused.empty())
    return findings.push_back({"idle", name_gpus(unused) + " did no work.", 0, unused});
  const Idleness& idleness = review.idleness;
  if (2 * idleness.time.idle < idleness.time.measured()) return;
  for (const HeldGpu& held : review.gpus) {
    const UsedTime time = held.used_time();
    if (held.gpu && 2 * time.idle >= time.measured()) unused.push_back(*held.gpu);
  }
  findings.push_back({"idle", name_gpus(unused) + " stood idle for most of the time.", 0, unused});
}

}  // namespace

std::string name_gpus(const std::vector<Gpu>& gpus) {
  std::vector<Gpu> sorted = gpus;
  std::sort(sorted.begin(), sorted.end());
  return fold_briefly(std::move(sorted), fold_gpus);
}

std::string name_nodes(const Strings& nodes) { return fold_briefly(nodes, fold_hosts); }

std::string tell_event(const HealthEvent& event) {
  const std::string_view what = health::meaning_of(event).what;
  const std::string number = event.xid ? fmt::format(" (Xid {})", *event.xid) : "";
  if (starts_with(what, "fell ")) return std::string(what) + number;
  if (event.event == "lost" || event.event == "slowdown") return fmt::format("was {}", what);
  return fmt::format("reported \"{}\"{}", what, number);
}

std::string clock_time(Time time, const Run& run) {
  return format_local(time, local_midnight(time) == local_midnight(run.end) ? "%T" : "%T on %F");
}

std::vector<JobFinding> findings_of(const RunReview& review) {
  const Diagnosis& diagnosis = review.diagnosis;
  JobFindings findings;
  add_event_findings(diagnosis, findings);
  add_slow_findings(diagnosis, findings);
  if (diagnosis.death)
    findings.push_back(death_finding(*diagnosis.death, review.run, !diagnosis.hangs.empty()));
  for (const Hang& hang : diagnosis.hangs) findings.push_back(hang_finding(hang, review.run));
  for (const Action& action : review.actions) {
    if (action.action == "warn")
      findings.push_back(
          {"", "The watchdog warned its owner: " + action.reason + ".", action.time});
  }
  if (auto ending = ending_finding(review)) findings.push_back(std::move(*ending));
  for (const HeldSuspect& suspect : diagnosis.suspects) {
    findings.push_back({"suspect_card",
                        fmt::format("{} is a suspect: {} of its {} failed.", suspect.name,
                                    with_thousands(std::to_string(suspect.failures)),
                                    counted(suspect.runs, "run")),
                        0, suspect.gpus,
                        names_gpu(suspect.name) ? Strings() : Strings{suspect.name}});
  }
  if (!diagnosis.full.empty())
    findings.push_back({"gpu_memory_full",
                        "The memory of " + name_gpus(diagnosis.full) + " was full.", 0,
                        diagnosis.full});
  add_idle_finding(review, findings);
  std::stable_sort(findings.begin(), findings.end(), [](const JobFinding& a, const JobFinding& b) {
    return std::pair(a.time == 0, a.time) < std::pair(b.time == 0, b.time);
  });
  return findings;
}

}  // namespace gpuidx::cli
