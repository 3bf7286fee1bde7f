#include "cli/job/page.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analysis/health/advice.h"
#include "base/host_list.h"
#include "base/local_time.h"
#include "cli/job/use.h"

namespace gpuidx::cli {
namespace {

constexpr size_t kMostEvidence = 10;
constexpr size_t kMostJudgements = 8;
// As far as the steps of a timeline can tell.
constexpr Time kSameMoment = 3 * kMinute;

void print_page_line(const std::string& line) { fmt::print("{}\n", printable(line)); }

std::string job_heading(const RunReview& review) {
  const Run& run = review.run;
  std::string text = "Job " + job_label(run);
  if (!run.job_name.empty()) text += fmt::format(" ({:.60})", run.job_name);
  if (!run.username.empty()) text += " of " + run.username;
  if (run.restart_cnt > 0U)
    text += fmt::format(", in its run {},", run.restart_cnt.value_or(0) + 1);
  const std::string& state = run.state.name();
  if (run.start == 0 || run.nodes.empty())
    return fmt::format("{} {} before it started.", text, state);
  const std::string length = format_length(run.elapsed());
  if (state.empty()) {
    text += " has no job record, and was seen for " + length;
  } else {
    text += run.is_live() ? fmt::format(" is {} after {}", state, length)
                          : fmt::format(" {} after {}", state, length);
  }
  const uint64_t gpus = run.gpu_alloc ? gpu_count(run.holds()) : review.gpus.size();
  return fmt::format("{} on {}{}.", text, gpus > 0 ? counted(gpus, "GPU") + ", " : "",
                     name_nodes(expand_hosts(run.nodes)));
}

// The gravest of those that explain it, and of such the first.
const HealthEvent& cause_of(const Diagnosis& diagnosis) {
  const auto is_milder = [](const HealthEvent& a, const HealthEvent& b) {
    return std::pair(health::meaning_of(a).action, a.xid.has_value()) <
           std::pair(health::meaning_of(b).action, b.xid.has_value());
  };
  return *std::max_element(diagnosis.outcome.alarms.begin(), diagnosis.outcome.alarms.end(),
                           is_milder);
}

std::string tell_cause(const RunReview& review) {
  const Diagnosis& diagnosis = review.diagnosis;
  const HealthEvent& cause = cause_of(diagnosis);
  const bool is_timed =
      std::any_of(diagnosis.events.begin(), diagnosis.events.end(), [&](auto& event) {
        return event.is_timed && event.gpu == cause.gpu && event.time == cause.time;
      });
  return fmt::format("It was the hardware: {} {}{}.", cause.gpu.label(), tell_event(cause),
                     is_timed ? " at " + clock_time(cause.time, review.run) : "");
}

const JobFinding* find_kind(const std::vector<JobFinding>& findings, std::string_view kind) {
  const auto found = std::find_if(findings.rbegin(), findings.rend(),
                                  [&](auto& each) { return each.kind == kind; });
  return found != findings.rend() ? &*found : nullptr;
}

// What went wrong, where the state does not say it. Empty if nothing did.
std::string trouble_of(const RunReview& review) {
  const Diagnosis& diagnosis = review.diagnosis;
  const Run& run = review.run;
  if (!diagnosis.hangs.empty()) {
    const Hang& hang = diagnosis.hangs.back();
    std::string where;
    if (!hang.odd.empty())
      where = fmt::format(" Look at {} first, which differs from the rest.", name_gpus(hang.odd));
    if (const auto& death = diagnosis.death;
        death && std::abs(death->time() - hang.span.from) <= kSameMoment)
      where =
          fmt::format(" A task on {} died then, and the others waited for it.", death->step.node);
    return fmt::format("It {} {}, for {}.{}",
                       hang.lasts && run.is_live() ? "has hung since" : "hung from",
                       clock_time(hang.span.from, run), format_length(hang.length()), where);
  }
  if (!diagnosis.slow.empty()) {
    std::vector<Gpu> slow;
    for (const SlowCard& card : diagnosis.slow) slow.push_back(card.gpu);
    return fmt::format("{} ran far slower than the other GPUs, which can hold up the whole job.",
                       name_gpus(slow));
  }
  if (!diagnosis.full.empty()) return "It may have run out of GPU memory.";
  if (diagnosis.has_failed() && suspects::kDefaultFailureStates.count(run.state) == 0 &&
      diagnosis.outcome.alarms.empty())
    return "One of its steps failed.";
  return "";
}

// Where not all fit, those that say least are left out, and then the earliest.
void print_evidence(std::vector<JobFinding> findings, const Run& run) {
  const size_t all = findings.size();
  for (const std::string_view weakest :
       {"application_error", "", "hang", "suspect_card", "card_fault"}) {
    const auto is_weak = [&](const JobFinding& each) { return each.kind == weakest; };
    while (findings.size() > kMostEvidence &&
           std::count_if(findings.begin(), findings.end(), is_weak) > 1)
      findings.erase(std::find_if(findings.begin(), findings.end(), is_weak));
  }
  findings.resize(std::min(findings.size(), kMostEvidence));
  const size_t left_out = all - findings.size();
  findings.insert(findings.begin(), {"", "The job started.", run.start});
  std::string last_day;
  for (const JobFinding& finding : findings) {
    const std::string day = finding.time != 0 ? format_local(finding.time, "%F") : last_day;
    print_page_line(fmt::format("{:<10} {:<8}  {}", std::exchange(last_day, day) == day ? "" : day,
                                finding.time != 0 ? format_local(finding.time, "%T") : "",
                                finding.text));
  }
  if (left_out > 0) fmt::print("and {} more; --json has every finding\n", left_out);
}

std::string next_command(const RunReview& review, const std::vector<JobFinding>& findings) {
  const Diagnosis& diagnosis = review.diagnosis;
  const Run& run = review.run;
  if (!diagnosis.outcome.alarms.empty()) return "gpuidx card " + cause_of(diagnosis).gpu.label();
  if (!diagnosis.suspects.empty()) {
    const std::string& name = diagnosis.suspects[0].name;
    return (names_gpu(name) ? "gpuidx suspects --gpu " : "gpuidx suspects -N ") + name;
  }
  if (const JobFinding* failure = find_kind(findings, "node_failure"))
    return failure->nodes.empty() ? "gpuidx health" : "gpuidx health " + failure->nodes[0];
  for (const char* kind : {"card_fault", "slow_card", "hang"}) {
    const JobFinding* finding = find_kind(findings, kind);
    if (finding != nullptr && !finding->gpus.empty())
      return "gpuidx card " + finding->gpus[0].label();
  }
  if (diagnosis.hangs.empty() && (diagnosis.has_failed() || run.state == State::kFailed))
    return fmt::format("read the job's error output{}",
                       diagnosis.death ? ", or gpuidx jobs --steps " + job_label(run) : "");
  return (review.idleness.time.measured() > 0 ? "gpuidx usage " : "gpuidx jobs ") + job_label(run);
}

}  // namespace

std::string hardware_verdict(const RunReview& review) {
  const Diagnosis& diagnosis = review.diagnosis;
  const Run& run = review.run;
  switch (diagnosis.hardware(run)) {
    case Hardware::kYes:
      return tell_cause(review);
    case Hardware::kLikely:
      if (diagnosis.suspects.empty())
        return fmt::format("It was likely the hardware: {} failed.",
                           run.failed_node.empty() ? "one of its nodes" : run.failed_node);
      return fmt::format(
          "It was likely the hardware: jobs fail on {} far more often than elsewhere.",
          diagnosis.suspects[0].name);
    case Hardware::kNoSign:
      for (const CardEvent& event : diagnosis.events) {
        if (health::meaning_of(event).fault >= health::Fault::kFirmware)
          return fmt::format("There is no sign that the hardware stopped it, though {} {}.",
                             event.gpu.label(), tell_event(event));
      }
      return diagnosis.slow.empty() ? "There is no sign of a hardware fault."
                                    : "No card reported a fault.";
    case Hardware::kUnknown:
      break;
  }
  const char* unknown = diagnosis.has_failed() || !diagnosis.hangs.empty()
                            ? "Whether it was the hardware is unknown"
                            : "How its hardware fared is unknown";
  if (review.gpus.empty())
    return fmt::format("{}: {}.", unknown,
                       run.gpu_alloc ? "it held no GPUs" : "its GPUs are not on record");
  if (std::all_of(review.gpus.begin(), review.gpus.end(),
                  [](auto& held) { return held.parts.empty(); }))
    return fmt::format("{}: nothing watched its cards. That takes gpuidx-node.", unknown);
  return fmt::format("{}: nothing watched {} of its cards up to {}.", unknown,
                     with_thousands(std::to_string(diagnosis.unwatched)),
                     run.is_live() ? "now" : "its end");
}

std::set<Gpu> singled_out_by(const std::vector<JobFinding>& findings, const RunReview& review) {
  std::set<Gpu> gpus;
  for (const JobFinding& finding : findings) {
    const bool is_of_cards =
        contains(Strings{"card_fault", "suspect_card", "slow_card", "hang"}, finding.kind);
    if (is_of_cards && finding.gpus.size() < review.gpus.size())
      gpus.insert(finding.gpus.begin(), finding.gpus.end());
  }
  return gpus;
}

void print_job_page(const RunReview& review) {
  print_page_line(job_heading(review));
  if (review.run.start == 0 || review.run.nodes.empty()) return;
  Strings verdict{hardware_verdict(review), trouble_of(review)};
  if (review.diagnosis.hardware(review.run) >= Hardware::kNoSign) std::swap(verdict[0], verdict[1]);
  for (const std::string& line : verdict) {
    if (!line.empty()) print_page_line(line);
  }
  const std::vector<JobFinding> findings = findings_of(review);
  fmt::print("\n");
  print_evidence(findings, review.run);

  Strings judgements = judge_use(review);
  if (judgements.size() > kMostJudgements)
    judgements.erase(judgements.begin() + kMostJudgements - 1, judgements.end() - 1);
  if (!judgements.empty()) fmt::print("\n");
  if (review.idleness.time.measured() > 0)
    print_folded_gpus(review.gpus, singled_out_by(findings, review));
  for (const std::string& line : judgements) print_page_line(line);
  fmt::print("\n");
  print_page_line("Next: " + next_command(review, findings));
}

}  // namespace gpuidx::cli
