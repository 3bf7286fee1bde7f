#include <cstdlib>
#include <utility>

#include "analysis/health/card_history.h"
#include "base/local_time.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/views/job_fields.h"
#include "query/runs.h"
#include "query/sorted_runs.h"
#include "record/run_json.h"

namespace gpuidx::cli {
namespace {

constexpr const char* kJobsFormat = "JobID,User,Node,IDX,GPUs,Type,Start,End,State,ExitCode";

// Which runs, and which of their GPUs, were asked for.
struct JobsQuestion {
  RunFilter filter;
  Indices indices;  // --idx; empty is any
  bool wants_records;

  explicit JobsQuestion(const Arguments& arguments)
      : filter(read_filter(arguments, local_midnight(now()), true)),
        wants_records(arguments.has("json")) {
    if (!arguments.has("idx")) return;
    indices = parse_indices(join(arguments.list("idx"), ","));
    if (!filter.gpus.empty() || filter.nodes.size() * indices.size() > kMaxGpusPerRun) return;
    for (const std::string& node : filter.nodes) {  // so that the store can narrow its search
      for (const uint32_t index : indices) filter.gpus.insert({node, index});
    }
  }

  bool is_about_gpus() const { return !filter.gpus.empty() || !indices.empty(); }

  GpuAllocation holds_of(const Run& run) const {
    GpuAllocation holds;
    for (const GpuHold& hold : run.holds()) {
      GpuHold part = hold;
      part.indices.clear();
      for (const uint32_t index : hold.indices) {
        if (filter.selects(hold, index) &&
            (indices.empty() || std::binary_search(indices.begin(), indices.end(), index))) {
          part.indices.push_back(index);
        }
      }
      const bool is_selected_count =
          hold.indices.empty() && indices.empty() && filter.selects(hold, std::nullopt);
      if (is_selected_count || !part.indices.empty()) holds.push_back(std::move(part));
    }
    return holds;
  }
};

Table make_jobs_table(const Arguments& arguments, const std::string& format) {
  std::vector<Column> columns;
  for (const JobField& field : job_fields()) columns.push_back(field.column);
  const char* preferred = std::getenv("GPUIDX_FORMAT");
  return {arguments, columns, preferred != nullptr && *preferred != '\0' ? preferred : format};
}

bool shows_cards(const Table& table) {
  return table.shows("UUID") || table.shows("PCI") || table.shows("Device");
}

const Card* card_of(const health::CardHistory& cards, const Run& run, const Gpu& gpu) {
  return cards.at(run.cluster, gpu, health::middle_of(run.start, run.end));
}

// Goes through the answer in order, as often as it is called.
using RowVisitor = std::function<void(const RunOrStep&)>;
using Answer = std::function<void(const RowVisitor&)>;

Answer find_answer(RunQuery& query, const JobsQuestion& question, const StepSelection& steps,
                   Detail detail) {
  const auto holds_them = [&question](const Run& run) {
    return question.indices.empty() || !question.holds_of(run).empty();
  };
  const bool is_about_gpus = question.is_about_gpus();
  if (!is_about_gpus && !steps.wants_all && steps.named.empty()) {
    return [runs = std::make_shared<SortedRuns>(query, detail)](const RowVisitor& visit) {
      RunOrStep row;
      runs->for_each([&](const Run& run) {
        static_cast<Run&>(row) = run;
        visit(row);
      });
    };
  }
  auto rows = std::make_shared<std::vector<RunOrStep>>(
      find_runs_and_steps(query, question.filter, steps, detail));
  rows->erase(std::remove_if(rows->begin(), rows->end(), std::not_fn(holds_them)), rows->end());
  if (is_about_gpus && !question.wants_records) {  // a GPU's history reads in the order of time
    std::stable_sort(rows->begin(), rows->end(), [](const Run& a, const Run& b) {
      return a.cluster != b.cluster ? a.cluster < b.cluster : a.start < b.start;
    });
  }
  return [rows](const RowVisitor& visit) { std::for_each(rows->begin(), rows->end(), visit); };
}

std::string default_jobs_format(const Answer& answer, const health::CardHistory& cards,
                                bool offers_cards) {
  bool knows_card = false;
  bool knows_failed_gpu = false;
  NameSet clusters;
  answer([&](const RunOrStep& run) {
    clusters.insert(run.cluster);
    knows_failed_gpu |= run.step && !run.step->failed_gpus.empty();
    if (!offers_cards) return;
    for (const Gpu& gpu : distinct_gpus(run.holds())) {
      const Card* card = card_of(cards, run, gpu);
      knows_card |= card != nullptr && !(card->uuid.empty() && card->pci_address.empty());
    }
  });
  return fmt::format("{}{}{}{}", clusters.size() > 1 ? "Cluster," : "", kJobsFormat,
                     knows_failed_gpu ? ",FailedIDX" : "", knows_card ? ",UUID,PCI" : "");
}

void print_jobs(Table table, const Answer& answer, const JobsQuestion& question,
                const health::CardHistory& cards, bool truncates) {
  const bool by_card = shows_cards(table);
  std::vector<bool> is_shown;
  for (const JobField& field : job_fields()) is_shown.push_back(table.shows(field.column.name));
  const auto add_row = [&](const JobRow& row) {
    Cells cells(is_shown.size());
    for (size_t i = 0; i < cells.size(); ++i) {
      if (is_shown[i]) cells[i] = job_fields()[i].cell(row);
    }
    table.add(cells);
    table.print_early();
  };
  size_t incomplete = 0;
  RunOrStep clipped;
  answer([&](const RunOrStep& run) {
    incomplete += run.incomplete.empty() ? 0 : 1;
    if (truncates) {
      clipped = run;
      clipped.start = std::max(run.start, question.filter.window.from);
      clipped.end = std::min(run.end, question.filter.window.to);
    }
    const RunOrStep& shown = truncates ? clipped : run;
    GpuAllocation holds = question.holds_of(run);
    if (holds.empty()) add_row({shown, nullptr, nullptr});
    for (GpuHold& hold : holds) {
      if (!by_card || hold.indices.empty()) {
        add_row({shown, &hold, nullptr});
        continue;
      }
      for (const uint32_t index : std::exchange(hold.indices, {})) {
        hold.indices = {index};
        add_row({shown, &hold, card_of(cards, run, {hold.node, index})});
      }
    }
  });
  table.print();
  if (incomplete > 0 && !table.shows("Incomplete")) {
    warn(fmt::format("runs known only in part: {}; -o JobID,Incomplete says why", incomplete));
  }
}

int run_jobs(const Arguments& arguments) {
  Table asked = make_jobs_table(arguments, kJobsFormat);
  if (asked.listed_fields()) return 0;
  const JobsQuestion question(arguments);
  const StepSelection steps = read_steps(arguments);
  RunQuery query(read_site(arguments), filter_for_jobs(question.filter, steps));
  bool whole = arguments.has("json");
  for (const JobField& field : job_fields()) {
    whole |= field.needs_whole_record && asked.shows(field.column.name);
  }
  const Answer answer =
      find_answer(query, question, steps, whole ? Detail::kWhole : Detail::kBrief);
  if (arguments.has("json")) {
    answer([&](auto& run) {
      asked.add_json(run.step ? to_record(*run.step).json : run_to_json(run));
    });
    asked.print();
    return 0;
  }

  const bool offers_cards = asked.is_for_people() && !arguments.has("format") &&
                            !arguments.has("by-node") &&
                            (question.is_about_gpus() || arguments.has("jobs"));
  health::Records records;
  if (offers_cards || shows_cards(asked)) {
    records.cards =
        read_all(query.store(), Kind::kCard, {{}, question.filter.clusters}, card_from_json);
  }
  const health::CardHistory cards(records);
  print_jobs(make_jobs_table(arguments, default_jobs_format(answer, cards, offers_cards)), answer,
             question, cards, arguments.has("truncate"));
  return 0;
}

const Registration kJobs({
    "jobs",
    "which GPUs each run held, or which runs held a GPU",
    kJobOperands,
    {{"jobs 812", "the GPUs of job 812"},
     {"jobs -j 812 --by-node", "how many of which type, on each node"},
     {"jobs --gpu n1:2 -S now-7days", "a week of one GPU's history"},
     {"jobs -s F,NF -S 03/01 -u ada", "ada's failed runs since March 1"},
     {"jobs -j 812 -o Node,IDX,UUID,PCI", "the cards behind the indices"},
     {"jobs -j 812 --steps", "the GPUs and exit code of each of its steps"},
     {"jobs -s R --json", "running jobs, as whole records"}},
    filter_options() + step_options() +
        Options{{"idx", "", "LIST", "only these indices, on any node or on those of -N: 0,2-3"},
                {"by-node", "", nullptr,
                 "a row for each node and type, also where the cards are known"},
                {"truncate", "T", nullptr, "clip the table's times to the window"}} +
        table_options() + store_options(),
    run_jobs,
    "The window starts at midnight, or covers all history with -j. GPUIDX_FORMAT sets the default\n"
    "columns. IDX is Slurm's index, not a device number; ? means that it is not known.",
});

}  // namespace
}  // namespace gpuidx::cli
