#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/host_list.h"
#include "base/local_time.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/job/page.h"
#include "cli/job/use.h"
#include "cli/output/table.h"
#include "cli/output/watch.h"
#include "cli/views/usage_text.h"

namespace gpuidx::cli {
namespace {

constexpr size_t kMostPages = 3;
constexpr size_t kMostListedRuns = 12;

// The runs come first, since their times spare the store a search through all usage.
MeasuredRuns find_job(RunQuery& query) {
  MeasuredRuns found;
  query.for_each(Detail::kWhole, [&](const Run& run) { found.runs.push_back(run); });
  if (!found.runs.empty()) {
    std::sort(found.runs.begin(), found.runs.end(), is_earlier_job);
    query.warn_if_pruned(Kind::kUsage);
    found.usage = read_usage(query.store(), found.runs);
    return found;
  }
  if (!query.on_the_way().empty())
    fail("that job has just ended, and its record is on its way; ask again in a moment");
  found = find_measured_runs(query);
  if (found.runs.empty())
    fail("no run of that job is known; it may not have started yet, or be older than the store");
  return found;
}

std::string review_to_json(const RunReview& review) {
  json::Builder out;
  add_run_heading(out.object(), review.run);
  out.text("hardware", hardware_name(review.diagnosis.hardware(review.run)));
  out.text("verdict", hardware_verdict(review)).array("findings");
  for (const JobFinding& finding : findings_of(review)) {
    if (finding.kind.empty()) continue;
    out.object()
        .text("finding", finding.kind)
        .text("text", finding.text)
        .time_if("@start", finding.time);
    Strings ids;
    for (const Gpu& gpu : finding.gpus) ids.push_back(gpu.id());
    if (!ids.empty()) out.texts("gpu_ids", ids);
    if (!finding.nodes.empty()) out.texts("nodes", finding.nodes);
    out.end();
  }
  out.end();
  if (!review.gpus.empty()) out.text("use", use_verdict(review));
  return out.texts("advice", advise(review).sentences).finish();
}

// Hardware first, then other trouble, then the latest.
bool is_more_telling(const RunReview* a, const RunReview* b) {
  const auto rank = [](const RunReview& review) {
    const Diagnosis& diagnosis = review.diagnosis;
    const Hardware verdict = diagnosis.hardware(review.run);
    return std::tuple(verdict == Hardware::kYes, verdict == Hardware::kLikely,
                      diagnosis.has_failed() || !diagnosis.hangs.empty() || !diagnosis.slow.empty(),
                      review.run.end);
  };
  return rank(*a) > rank(*b);
}

// Lists the most telling, and returns the first of those.
RunReview* print_run_list(std::vector<RunReview*> runs) {
  const auto count = [&](const auto& is_counted) {
    return std::count_if(runs.begin(), runs.end(), is_counted);
  };
  fmt::print("Of {}, {} failed; {} had the hardware as the sure or likely cause.\n\n",
             counted(runs.size(), "run"),
             count([](const RunReview* each) { return each->diagnosis.has_failed(); }),
             count([](const RunReview* each) {
               return each->diagnosis.hardware(each->run) <= Hardware::kLikely;
             }));
  const size_t all = runs.size();
  std::stable_sort(runs.begin(), runs.end(), is_more_telling);
  RunReview* most_telling = runs[0];
  runs.resize(std::min(all, kMostListedRuns));
  std::sort(runs.begin(), runs.end());
  Table table({{"JobID"},
               {"Start"},
               {"Elapsed", Column::kNumber},
               {"State"},
               {"Nodes"},
               {"Hardware"},
               {"Findings"}},
              "all");
  for (const RunReview* review : runs) {
    const Run& run = review->run;
    Strings kinds;
    for (const JobFinding& finding : findings_of(*review)) {
      if (!finding.kind.empty() && !contains(kinds, finding.kind)) kinds.emplace_back(finding.kind);
    }
    table.add({job_label(run), format_local_time(run.start), Cell::length(run.elapsed()),
               run.state.name(), name_nodes(expand_hosts(run.nodes)),
               std::string(hardware_name(review->diagnosis.hardware(run))), join(kinds, ",")});
  }
  table.print();
  if (all > runs.size()) fmt::print("and {}\n", counted(all - runs.size(), "more run"));
  fmt::print(
      "The most telling one follows. --all gives a page for each, and gpuidx common compares their "
      "GPUs.\n\n");
  return most_telling;
}

int run_job(const Arguments& arguments) {
  if (!arguments.has("jobs")) fail("name a job, as in gpuidx job 812; gpuidx jobs lists them");
  const Time hung_after = read_hung_after(arguments);
  RunQuery query(read_site(arguments), read_filter(arguments, 0));
  const MeasuredRuns found = find_job(query);
  std::vector<RunReview> reviews = review_runs(query, found, hung_after);
  if (!arguments.has("no-suspects")) add_suspects(query.store(), reviews);

  std::vector<RunReview*> shown;
  shown.reserve(reviews.size());
  for (RunReview& review : reviews) shown.push_back(&review);
  const bool is_json = arguments.has("json");
  if (!is_json && !arguments.has("all") &&
      shown.size() > std::max(kMostPages, query.filter().jobs.size()))
    shown = {print_run_list(shown)};
  add_resources(query, shown);
  Strings objects;
  for (const RunReview* review : shown) {
    if (is_json) {
      objects.push_back(review_to_json(*review));
      continue;
    }
    if (review != shown[0]) fmt::print("\n\n");
    print_job_page(*review);
  }
  if (is_json) print_json_array(objects);
  return 0;
}

const Registration kJobCommand({
    "job",
    "what became of a job, and whether it was the hardware",
    kJobOperands,
    {{"job 812", "the verdict, the evidence, and what to do next"},
     {"812", "the same"},
     {"job 812_4", "one task of an array"},
     {"job 812 --json", "an object for each run, with its findings"}},
    Options{{"jobs", "j", "LIST", "job ids, like an operand: 812, 812_4, 812+1"},
            {"user|uid", "u", "LIST", "only jobs of these users, where an id was used twice"},
            {"all", "a", nullptr, "a page for each run, also of more than three"},
            {"no-suspects", "", nullptr, "do not look for suspects, which takes the longest"},
            kHungAfterOption,
            {"json", "", nullptr, "print one array, with an object for each run"}} +
        window_options() + watch_options() + store_options(),
    run_job,
    "The verdict is yes where a card's fault explains the job's end or its hang, and likely where "
    "its\n"
    "node failed or it failed on a suspect. Without gpuidx-node it is otherwise unknown.",
});

}  // namespace
}  // namespace gpuidx::cli
