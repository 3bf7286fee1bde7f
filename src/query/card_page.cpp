#include "query/card_page.h"

#include "base/error.h"
#include "base/warnings.h"
#include "query/health_records.h"
#include "query/stragglers.h"

namespace gpuidx {
namespace {

using health::Life;
using health::name_of;
using health::Stay;

bool is_same_slot(const Card& a, const Card& b) { return a.cluster == b.cluster && a.gpu == b.gpu; }

Gpu the_one_gpu(const std::string& name) {
  if (!names_gpu(name)) {
    fail("the store knows no card with the UUID or serial number '{:.80}'; a GPU is written n1:2",
         name);
  }
  const std::vector<Gpu> gpus = parse_gpus(name);
  if (gpus.size() != 1) fail("'{:.80}' is {} GPUs; name one", name, gpus.size());
  return gpus[0];
}

// Without a collector, all that is known of a GPU is its runs.
std::vector<Card> cards_from_runs(Reader& store, const NameSet& clusters, const Gpu& gpu) {
  RunFilter filter{{}, clusters};
  filter.gpus = {gpu};
  NameSet found;
  store.runs(filter, Detail::kBrief, [&](const Run& run) { found.insert(run.cluster); });
  if (found.empty()) fail("the store has no card record, event or run of {}", gpu.label());
  std::vector<Card> cards;
  for (const std::string& cluster : found) cards.push_back({cluster, gpu});
  return cards;
}

Strings predecessors_of(const Stay& last, const health::CardHistory& history) {
  Strings names;
  for (const Stay& stay : history.stays()) {
    const std::string& name = name_of(stay.card);
    if (is_same_slot(stay.card, last.card) && stay.card.since < last.card.since && !name.empty() &&
        stay.life != last.life && !contains(names, name)) {
      names.push_back(name);
    }
  }
  return names;
}

// A collector still reports damage whose event has been pruned, or has not arrived yet.
void add_reported_damage(const std::vector<HealthEvent>& problems,
                         std::vector<HealthEvent>& events) {
  for (const HealthEvent& problem : problems) {
    const auto is_this = [&](const HealthEvent& event) {
      return health::is_same_trouble(event, problem) && health::is_lasting(event);
    };
    if (!health::is_lasting(problem) || std::any_of(events.begin(), events.end(), is_this))
      continue;
    const auto is_later = [&](const HealthEvent& event) { return event.time > problem.time; };
    events.insert(std::find_if(events.begin(), events.end(), is_later), problem);
  }
}

health::Cost count_cost(const SiteConfig& site, const health::CardHistory& history,
                        const Life& life, const std::vector<HealthEvent>& events) {
  RunFilter runs;
  NameSet nodes;
  const Time left = health::latest_stay(*life.stays.back()).until;
  runs.window = {life.stays.front()->card.since, left != 0 ? left : now()};
  for (const Stay* stay : life.stays) {
    runs.clusters.insert(stay->card.cluster);
    runs.gpus.insert(stay->card.gpu);
    nodes.insert(stay->card.gpu.node);
  }
  RunQuery query(site, runs, RunQuery::kStored);
  for (const Kind kind : {Kind::kStep, Kind::kHealth}) query.warn_if_pruned(kind);
  std::vector<Run> its_runs;
  RecordFilter of_wide_runs{runs.window, runs.clusters};
  // Not for_each, which would take a card that no job has held for a slip of the hand.
  query.store().runs(query.stored_filter(), Detail::kBrief, [&](const Run& run) {
    its_runs.push_back(run);
    if (gpu_nodes(run.holds()).size() > 1) of_wide_runs.jobids.insert(run.jobid);
  });

  suspects::ClusterReports reports;
  for (const HealthEvent& event : events) reports[event.cluster].add(event);
  std::vector<Step> failed;
  query.store().records(Kind::kStep, {runs.window, runs.clusters, nodes}, [&](const auto& record) {
    if (Step step = step_from_json(record); step.has_failed()) failed.push_back(std::move(step));
  });
  for (const Step& step : failed) reports[step.cluster].add(step);
  of_wide_runs.having = "failed_at";
  if (!of_wide_runs.jobids.empty()) {
    for (const Step& step : read_all(query.store(), Kind::kStep, of_wide_runs, step_from_json)) {
      if (nodes.count(step.node) == 0) reports[step.cluster].add(step);
    }
  }

  health::CostCounter counter(history, life, std::move(reports));
  for (const Run& run : its_runs) counter.add(run);
  for (const Step& step : failed) counter.add(step);
  return counter.finish();
}

}  // namespace

std::vector<const Stay*> stays_named(const health::CardHistory& history, const std::string& name) {
  std::vector<const Stay*> named;
  const std::string wanted = lower(name);
  for (const Life& life : history.lives()) {
    const Strings names = {lower(life.card.uuid), lower(life.card.serial)};
    if (contains(names, wanted) || names[0] == "gpu-" + wanted)
      named.push_back(&health::latest_stay(*life.stays.back()));
  }
  if (!named.empty()) return named;
  const Gpu gpu = the_one_gpu(name);
  std::map<std::string, const Stay*> by_cluster;
  for (const Stay& stay : history.stays()) {
    if (stay.card.gpu == gpu) by_cluster[stay.card.cluster] = &health::latest_stay(stay);
  }
  for (const auto& [cluster, stay] : by_cluster) named.push_back(stay);
  return named;
}

std::vector<CardPage> find_card_pages(const SiteConfig& site, const NameSet& clusters,
                                      const std::string& name) {
  const auto store = open_reader(site.store, warn_incomplete);
  health::Records records = read_health_records(*store, {{}, clusters});
  add_slow_cards(*store, {{}, clusters}, records);
  const auto history = std::make_shared<health::CardHistory>(records);
  if (stays_named(*history, name).empty())
    *history = health::CardHistory({cards_from_runs(*store, clusters, the_one_gpu(name))});
  const std::vector<health::Standing> standings = health::assess(records, now());
  const bool is_hidden = records.collectors.empty() && !store->shows_everyone();
  std::vector<CardPage> pages;
  for (const Stay* last : stays_named(*history, name)) {
    const Life& life = *last->life;
    CardPage& page = pages.emplace_back(CardPage{history, life.card, life.stays, life.events,
                                                 predecessors_of(*last, *history),
                                                 count_cost(site, *history, life, records.events)});
    page.card.cluster = last->card.cluster;
    page.card.gpu = last->card.gpu;
    if (last->until != 0) continue;
    page.now = health::Standing{
        page.card, false, health::Action::kUnknown,
        is_hidden ? "you are shown no collector's report on it" : "no collector reports on it"};
    for (const health::Standing& standing : standings) {
      if (!standing.is_node && is_same_slot(standing.card, page.card)) page.now = standing;
    }
    add_reported_damage(page.now->problems, page.events);
  }
  return pages;
}

}  // namespace gpuidx
