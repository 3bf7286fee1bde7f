// bench-suspects [COUNT [SEED [SCENARIO]]]   scores on COUNT months of each scenario and workload
// bench-suspects scale                       how the cost grows with the history
// bench-suspects write RUNS GPUS SEED        prints one history with bad cards, for gpuidx import

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <ctime>

#include "analysis/suspects/ranking.h"
#include "base/error.h"
#include "base/host_list.h"
#include "bench/suspects/node_witness.h"
#include "record/run_json.h"

namespace gpuidx::simulation {
namespace {

using suspects::Finding;
using suspects::Tally;

constexpr int kRuns = 60000;
constexpr int kGpus = 512;

struct Setting {
  Scenario scenario;
  const char* name;
  int runs = kRuns;
  int gpus = kGpus;
  unsigned extras = 0;
};

constexpr Setting kSettings[] = {
    {Scenario::kHealthy, "healthy"},
    {Scenario::kOutages, "outages"},
    {Scenario::kOneUser, "one-user"},
    {Scenario::kCards, "cards"},
    {Scenario::kNodes, "nodes"},
    {Scenario::kWideJobs, "wide-jobs"},
    {Scenario::kHealthy, "tiny", 400, 64},
    {Scenario::kHealthy, "small", 4000, 64},
    {Scenario::kCards, "small-cards", 4000, 64},
    {Scenario::kHealthyWide, "healthy-steps", kRuns, kGpus, kSteps | kXids},
    {Scenario::kHealthy, "sessions", kRuns, kGpus, kSessions},
    {Scenario::kCards, "in-steps", kRuns, kGpus, kSteps | kHiddenFaults},
    {Scenario::kCards, "derived-ec", kRuns, kGpus, kHiddenFaults},
    {Scenario::kWideJobs, "wide-steps", kRuns, kGpus, kSteps},
    {Scenario::kNodes, "nodes-steps", kRuns, kGpus, kSteps},
    {Scenario::kCards, "small-xids", 4000, 64, kXids},
    {Scenario::kWideJobs, "torchrun", 20000, kGpus, kSteps | kTorchrun | kWorkers},
    {Scenario::kWideJobs, "no-workers", 20000, kGpus, kSteps | kTorchrun},
    {Scenario::kHealthyWide, "healthy-torch", 20000, kGpus, kSteps | kTorchrun | kWorkers}};

using Workload = void (*)(World&);
constexpr std::pair<Workload, const char*> kWorkloads[] = {{run_queue_workload, "queue"},
                                                           {run_habit_workload, "habit"}};

// As Gpu::id() spells a card, or a node's name.
using Names = std::set<std::string>;

std::string name_of(const World& world, const Fault& fault) {
  const std::string node = World::node_name(fault.node);
  return fault.card < 0 ? node : Gpu{node, static_cast<uint32_t>(fault.card % world.per_node)}.id();
}

std::string name_of(const Finding& finding) {
  return finding.index ? Gpu{finding.node, *finding.index}.id() : finding.node;
}

bool must_be_found(const Fault& fault) { return fault.kills >= 10 && fault.victims.size() >= 3; }

std::string percent(int part, int whole) {
  return whole == 0 ? "-" : fmt::format("{:.0f}% of {}", 100. * part / whole, whole);
}

struct Scorecard {
  int named = 0;
  int right = 0;
  int findable = 0;
  int found = 0;
  int wrong_months = 0;

  // Only the very card or node counts: not a bad card's node, nor a bad node's card.
  void add(const World& world, const Names& names) {
    size_t hits = 0;
    for (const Fault& fault : world.faults) {
      const bool is_named = names.count(name_of(world, fault)) != 0;
      hits += is_named;
      findable += must_be_found(fault);
      found += must_be_found(fault) && is_named;
    }
    named += names.size();
    right += hits;
    wrong_months += hits < names.size();
  }
};

// The baselines are told how many faults there are, and name one card where there is none.
template <typename Measure>
Names worst_cards(const std::map<Gpu, Tally>& cards, size_t count, Measure measure) {
  std::vector<std::pair<double, std::string>> ranked;
  ranked.reserve(cards.size());
  for (const auto& [gpu, tally] : cards) ranked.emplace_back(-measure(tally), gpu.id());
  std::sort(ranked.begin(), ranked.end());
  Names names;
  ranked.resize(std::min(ranked.size(), std::max<size_t>(count, 1)));
  for (const auto& card : ranked) names.insert(card.second);
  return names;
}

void print_mistakes(uint64_t seed, const World& world, const std::vector<Finding>& findings) {
  Names planted;
  for (const Fault& fault : world.faults) {
    const std::string name = *planted.insert(name_of(world, fault)).first;
    const auto row = std::find_if(findings.begin(), findings.end(),
                                  [&](const Finding& finding) { return name_of(finding) == name; });
    const bool has_row = row != findings.end();
    if (!must_be_found(fault) || (has_row && row->verdict == suspects::Verdict::kSuspect)) continue;
    fmt::print(
        "  seed {}: missed {} (manner {}, strength {:.2f}, {} kills of {} users): {} {:.1f}\n",
        seed, name, static_cast<int>(fault.manner), fault.strength, fault.kills,
        fault.victims.size(), has_row ? verdict_name(row->verdict) : "no row",
        has_row ? row->evidence : 0);
  }
  for (const Finding& finding : findings) {
    if (finding.verdict > suspects::Verdict::kWeak || planted.count(name_of(finding)) != 0)
      continue;
    if (finding.verdict == suspects::Verdict::kAmbiguous && !planted.empty()) continue;
    fmt::print(
        "  seed {}: accused {} as {} {:.1f} ({} of {} failed {}, {} users, hours {} to {})\n", seed,
        name_of(finding), verdict_name(finding.verdict), finding.evidence, finding.tally.failures,
        finding.tally.runs, finding.pattern, finding.users.size(),
        (finding.since - World::kStart) / kHour,
        (finding.until == 0 ? World::kLength : finding.until - World::kStart) / kHour);
  }
}

struct Scores {
  Scorecard method;
  Scorecard most_failures;
  Scorecard highest_rate;
  Tally runs;
  int narrowed_down = 0;  // faults that must be found, and are among the rows marked ambiguous
};

void score_month(uint64_t seed, const Setting& setting, Workload workload, bool shows_mistakes,
                 Scores& scores) {
  suspects::History history;
  std::optional<NodeWitness> witness;
  World world(seed, setting.scenario, setting.runs, setting.gpus, [&](Run& run, Job& job) {
    const suspects::NodeReports reports = witness->watch(run, job);
    history.add(run, reports);
  });
  witness.emplace(world, seed, setting.extras);
  workload(world);
  witness->hold_sessions();
  const suspects::Ranking ranking = rank(history);
  Names names;
  for (const Finding& finding : ranking.findings) {
    if (finding.verdict == suspects::Verdict::kSuspect) names.insert(name_of(finding));
    if (finding.verdict != suspects::Verdict::kAmbiguous) continue;
    for (const Fault& fault : world.faults) {
      scores.narrowed_down += must_be_found(fault) && name_of(world, fault) == name_of(finding);
    }
  }
  scores.method.add(world, names);
  scores.runs.runs += ranking.tally.runs;
  scores.runs.failures += ranking.tally.failures;
  if (shows_mistakes) print_mistakes(seed, world, ranking.findings);

  std::map<std::pair<uint32_t, uint32_t>, Tally> by_slot;
  for (const suspects::Trial& trial : history.trials) {
    for (uint32_t i = trial.first_gpu; i < trial.first_gpu + trial.gpu_count; ++i) {
      Tally& tally = by_slot[{history.held[i].node, history.held[i].index}];
      ++tally.runs;
      tally.failures += trial.failed;
    }
  }
  std::map<Gpu, Tally> cards;
  for (const auto& [slot, tally] : by_slot) {
    cards[{history.nodes.texts()[slot.first], slot.second}] = tally;
  }
  const auto failures = [](const Tally& tally) { return 1. * tally.failures; };
  const auto rate = [](const Tally& tally) {
    return tally.runs < suspects::kEnoughRuns ? 0 : 1. * tally.failures / tally.runs;
  };
  scores.most_failures.add(world, worst_cards(cards, world.faults.size(), failures));
  scores.highest_rate.add(world, worst_cards(cards, world.faults.size(), rate));
}

void print_scores(int months, uint64_t first_seed, const std::string& only) {
  constexpr const char* kLine =
      "{:<13} {:<8} {:>6} {:>7} {:>12} {:>12} {:>12} {:>9} {:>13} {:>13}\n";
  fmt::print(kLine, "scenario", "workload", "runs", "failing", "wrong months", "right", "found",
             "ambiguous", "most failures", "highest rate");
  uint64_t seed = first_seed;
  for (const Setting& setting : kSettings) {
    for (const auto& [workload, workload_name] : kWorkloads) {
      Scores scores;
      for (int month = 0; month < months; ++month, ++seed) {
        if (!only.empty() && only != "all" && only != setting.name) continue;
        score_month(seed, setting, workload, !only.empty(), scores);
      }
      if (scores.runs.runs == 0) continue;
      const auto baseline = [](const Scorecard& card) {
        return fmt::format("{}% / {}%", 100 * card.right / card.named,
                           100 * card.found / std::max(1, card.findable));
      };
      const Scorecard& method = scores.method;
      fmt::print(kLine, setting.name, workload_name, scores.runs.runs / months,
                 fmt::format("{}%", 100 * scores.runs.failures / scores.runs.runs),
                 fmt::format("{} of {}", method.wrong_months, months),
                 percent(method.right, method.named), percent(method.found, method.findable),
                 scores.narrowed_down, baseline(scores.most_failures),
                 baseline(scores.highest_rate));
      std::fflush(stdout);
    }
  }
  fmt::print("The baselines show right / found.\n");
}

void print_scaling() {
  double first_cost = 0;
  for (const int runs : {62500, 250000, 1000000}) {
    suspects::History history;
    World world(1, Scenario::kCards, runs, runs / 250, [&](Run& run, Job&) { history.add(run); });
    run_habit_workload(world);
    const auto wall_before = std::chrono::steady_clock::now();
    const std::clock_t before = std::clock();
    const size_t examined = rank(history).tally.runs;
    const double seconds = 1. * (std::clock() - before) / CLOCKS_PER_SEC;
    const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - wall_before;
    if (first_cost == 0) first_cost = seconds / examined;
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    fmt::print(
        "{:>8} runs: {:.2f} s, {:.2f} s of CPU, {:.2f} times the first's cost a run, {} MB\n",
        examined, wall.count(), seconds, seconds / examined / first_cost, usage.ru_maxrss / 1024);
  }
}

void write_history(int runs, int gpus, uint64_t seed) {
  World world(seed, Scenario::kCards, runs, gpus, [](Run& run, Job&) {
    run.nodes = fold_hosts(gpu_nodes(run.holds()));
    run.run_id = make_run_id(run);
    fmt::print("{}\n", run_to_json(run));
  });
  run_habit_workload(world);
  for (const Fault& fault : world.faults) {
    fmt::print(stderr, "planted {}: {} kills\n", name_of(world, fault), fault.kills);
  }
}

void dispatch(const Strings& words) {
  const auto number = [&](size_t at, uint32_t fallback, uint32_t least) {
    const uint32_t value = at < words.size() ? to_uint32(words[at]).value_or(0) : fallback;
    if (value < least) fail("'{}' is not a number of at least {}", words[at], least);
    return value;
  };
  const std::string mode = words.empty() ? "" : words[0];
  if (mode == "write")
    return write_history(number(1, kRuns, 1), number(2, kGpus, 64), number(3, 1, 1));
  if (mode != "scale")
    print_scores(number(0, 10, 1), number(1, 1, 1), words.size() > 2 ? words[2] : "");
  if (mode == "scale" || mode.empty()) print_scaling();
}

}  // namespace
}  // namespace gpuidx::simulation

int main(int argc, char** argv) {
  try {
    gpuidx::simulation::dispatch({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "bench-suspects: {}\n", error.what());
    return 1;
  }
}
