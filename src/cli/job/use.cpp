#include "cli/job/use.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/local_time.h"
#include "cli/job/findings.h"
#include "cli/output/table.h"
#include "cli/views/usage_text.h"

namespace gpuidx::cli {
namespace {

constexpr double kWellUsedFrom = 70;
constexpr double kPartlyUsedFrom = 30;
// Means within so many points of each other are alike.
constexpr double kAlikeWithin = 15;
constexpr size_t kMostFoldedRows = 8;
constexpr size_t kMostSummaryRows = 20;

Effort effort_of(const std::vector<HeldGpu>& gpus, const Window& window = {}) {
  Effort effort;
  for (const HeldGpu& held : gpus) effort += held.effort(window);
  return effort;
}

struct FoldedRow {
  std::vector<std::pair<const HeldGpu*, GpuFigures>> members;  // the busiest first
};

Cells folded_cells(const FoldedRow& row) {
  std::vector<Gpu> named;
  size_t count = 0;
  double util = 0;
  std::optional<int64_t> memory;
  for (const auto& [held, figures] : row.members) {
    if (held->gpu) named.push_back(*held->gpu);
    count += held->count();
    util += figures.util_mean.value_or(0) / static_cast<double>(row.members.size());
    memory = std::max(memory, figures.mem_max_bytes);
  }
  const auto& [typical, figures] = row.members[row.members.size() / 2];
  return {named.empty() ? "?" : name_gpus(named), std::to_string(count),
          figures.util_mean ? Cell::amount(util, 0, "%") : "", memory ? format_memory(*memory) : "",
          figures.is_measured() ? draw_timeline(timeline_of(*typical, kDrawnSteps))
                                : "unmeasured: " + describe_obstacle(figures.unmeasured)};
}

struct SummaryRow {
  Strings jobs;
  Effort effort;
  double held = 0;
  std::optional<int64_t> memory;

  double wasted() const { return effort.sampled - effort.percent_seconds / 100; }
};

enum class Use { kHardly, kHung, kNone, kPartly, kUnevenly, kUnmeasured, kWell };

std::string use_label(Use use) {
  constexpr std::array kLabels = {"hardly used",   "hung",       "not used", "partly used",
                                  "unevenly used", "unmeasured", "well used"};
  return kLabels.at(static_cast<size_t>(use));
}

Use use_of(const RunReview& review) {
  const std::optional<double> mean = effort_of(review.gpus).util_mean();
  if (!review.diagnosis.hangs.empty()) return Use::kHung;
  if (review.idleness.time.measured() > 0 && review.idleness.gpus_used == 0) return Use::kNone;
  if (!mean) return Use::kUnmeasured;
  if (review.idleness.gpus_unused > 0 || review.idleness.few_that_worked() > 0)
    return Use::kUnevenly;
  if (*mean >= kWellUsedFrom) return Use::kWell;
  return *mean >= kPartlyUsedFrom ? Use::kPartly : Use::kHardly;
}

}  // namespace

std::string use_verdict(const RunReview& review) {
  const Use use = use_of(review);
  const char* subject = review.gpus.size() == 1 ? "The GPU was" : "The GPUs were";
  if (use == Use::kUnmeasured)
    return "How well the GPUs were used is unknown: " +
           describe_obstacle(figures_of(review.gpus.at(0)).unmeasured) + ".";
  if (use == Use::kHung) {
    const Effort before = effort_of(review.gpus, {0, review.diagnosis.hangs[0].span.from});
    double hung = 0;
    for (const HeldGpu& held : review.gpus) hung += hung_seconds(held, review.diagnosis.hangs);
    return fmt::format(
        "{} {:.0f}% busy until the job hung. The hang took {} of GPU time, which looks busy but "
        "was lost.",
        subject, before.util_mean().value_or(0), format_seconds(hung));
  }
  const Idleness& idleness = review.idleness;
  const UsedTime& time = idleness.time;
  const std::string doubt = time.unmeasured > time.measured() ? ", as far as measured" : "";
  if (use == Use::kNone) return fmt::format("{} not used{}.", subject, doubt);
  const std::string memory =
      idleness.mem_max_bytes && idleness.mem_total_bytes
          ? fmt::format(", with at most {} of {} of memory", format_memory(*idleness.mem_max_bytes),
                        format_memory(*idleness.mem_total_bytes))
          : "";
  return fmt::format("{} {}{}: {:.0f}% busy on average{}.", subject, use_label(use), doubt,
                     effort_of(review.gpus).util_mean().value_or(0), memory);
}

Strings judge_use(const RunReview& review) {
  Strings lines;
  if (!review.gpus.empty()) lines.push_back(use_verdict(review));
  const Advice advice = advise(review);
  for (const std::string& sentence : advice.sentences) lines.push_back("Advice: " + sentence);
  Strings options;
  for (const auto& [name, option] : advice.options) options.push_back(option);
  if (!options.empty()) lines.push_back("Next time: sbatch " + join(options, " "));
  return lines;
}

void print_folded_gpus(const std::vector<HeldGpu>& gpus, const std::set<Gpu>& singled_out) {
  std::map<std::pair<bool, std::string>, FoldedRow> kinds;  // also by why they are unmeasured
  for (const HeldGpu& held : gpus) {
    GpuFigures figures = figures_of(held);
    const bool is_apart = held.gpu && singled_out.count(*held.gpu) != 0;
    kinds[{!is_apart, figures.is_measured() ? "" : figures.unmeasured}].members.emplace_back(
        &held, std::move(figures));
  }
  std::vector<FoldedRow> rows;
  for (auto& [kind, all] : kinds) {
    std::stable_sort(all.members.begin(), all.members.end(), [](const auto& a, const auto& b) {
      return a.second.util_mean > b.second.util_mean;
    });
    const GpuFigures* first = nullptr;
    for (const auto& member : all.members) {
      const GpuFigures& figures = member.second;
      if (first == nullptr || first->is_unused() != figures.is_unused() ||
          first->util_mean.value_or(0) - figures.util_mean.value_or(0) > kAlikeWithin) {
        rows.emplace_back();
        first = &figures;
      }
      rows.back().members.push_back(member);
    }
  }
  Table table({{"GPUs", Column::kWhole},
               {"Count", Column::kNumber},
               {"Mean", Column::kNumber},
               {"MemPeak", Column::kNumber},
               {"Timeline"}},
              "all");
  // The largest group goes before the small ones that would not fit.
  const auto largest = std::max_element(rows.begin(), rows.end(), [](auto& a, auto& b) {
    return a.members.size() < b.members.size();
  });
  if (rows.size() > kMostFoldedRows) std::rotate(rows.begin(), largest, largest + 1);
  size_t left_out = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (i < kMostFoldedRows) table.add(folded_cells(rows[i]));
    if (i >= kMostFoldedRows) left_out += rows[i].members.size();
  }
  table.print();
  if (left_out > 0) fmt::print("and {}\n", counted(left_out, "more GPU"));
}

void print_use_summary(const std::vector<RunReview>& reviews) {
  using Key = std::tuple<std::string, std::string, Use>;
  std::map<Key, SummaryRow> groups;
  SummaryRow total;
  for (const RunReview& review : reviews) {
    const Effort effort = effort_of(review.gpus);
    SummaryRow& group = groups[{review.run.username, review.run.job_name, use_of(review)}];
    for (SummaryRow* row : {&group, &total}) {
      row->jobs.push_back(job_label(review.run));
      row->effort += effort;
      row->held += review.idleness.time.held();
      row->memory = std::max(row->memory, review.idleness.mem_max_bytes);
    }
  }
  std::vector<std::pair<Key, SummaryRow>> rows(groups.begin(), groups.end());
  const auto rank = [](const auto& row) {
    return std::pair(std::get<2>(row.first) == Use::kHung, row.second.wasted());
  };
  std::stable_sort(rows.begin(), rows.end(), [&](auto& a, auto& b) { return rank(a) > rank(b); });
  const auto mean = total.effort.util_mean();
  fmt::print("{} held {} GPU hours{}.\n\n", counted(reviews.size(), "run"),
             with_thousands(fmt::format("{:.1f}", total.held / kHour)),
             mean ? fmt::format(", and kept their GPUs {:.0f}% busy where measured", *mean) : "");
  Table table({{"JobID"},
               {"User"},
               {"JobName"},
               {"Runs", Column::kNumber},
               {"GPUTime", Column::kNumber},
               {"Mean", Column::kNumber},
               {"MemPeak", Column::kNumber},
               {"Verdict"}},
              "all");
  for (size_t i = 0; i < std::min(rows.size(), kMostSummaryRows); ++i) {
    const auto& [user, name, use] = rows[i].first;
    const SummaryRow& row = rows[i].second;
    const auto util = row.effort.util_mean();
    table.add({row.jobs[0] + (row.jobs.size() > 1 ? ",..." : ""), user, fmt::format("{:.40}", name),
               std::to_string(row.jobs.size()), Cell::length(std::llround(row.held)),
               util ? Cell::amount(*util, 0, "%") : "",
               row.memory ? format_memory(*row.memory) : "", use_label(use)});
  }
  table.print();
  if (rows.size() > kMostSummaryRows)
    fmt::print("and {}\n", counted(rows.size() - kMostSummaryRows, "more row"));
  fmt::print("\nNext: gpuidx usage {} has the advice for one job; --all has it for each.\n",
             rows.at(0).second.jobs[0]);
}

}  // namespace gpuidx::cli
