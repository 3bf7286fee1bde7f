#include "query/card_page.h"

#include "base/error.h"
#include "base/warnings.h"
#include "query/health_records.h"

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
  runs.skips_drains = true;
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
  RecordFilter of_their_nodes{{runs.window.from}, runs.clusters};
  // Not for_each, which would take a card that no job has held for a slip of the hand.
  query.store().runs(query.stored_filter(), Detail::kBrief, [&](const Run& run) {
    its_runs.push_back(run);
    const Strings its_nodes = gpu_nodes(run.holds());
    if (its_nodes.size() > 1) of_wide_runs.jobids.insert(run.jobid);
    of_their_nodes.nodes.insert(its_nodes.begin(), its_nodes.end());
  });

  suspects::ClusterReports reports;
  for (const HealthEvent& event : events) {
    if (nodes.count(event.gpu.node) != 0) reports[event.cluster].add(event);
  }
  for (const std::string& node : nodes) of_their_nodes.nodes.erase(node);
  if (!of_their_nodes.nodes.empty()) {
    for (const HealthEvent& event : read_incriminating_events(query.store(), of_their_nodes))
      reports[event.cluster].add(event);
  }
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

bool is_called(const Card& card, const std::string& lower_name) {
  const Strings names = {lower(card.uuid), lower(card.serial)};
  return contains(names, lower_name) || names[0] == "gpu-" + lower_name;
}

// Where to look for its history. None stands for all, as events may know a card that has no record.
NameSet nodes_of_card(Reader& store, const NameSet& clusters, const std::string& name) {
  if (names_gpu(name)) return {the_one_gpu(name).node};
  NameSet nodes;
  store.records(Kind::kCard, {{}, clusters}, [&](const json::Value& record) {
    if (const Card card = card_from_json(record); is_called(card, lower(name)))
      nodes.insert(card.gpu.node);
  });
  return nodes;
}

health::Standing present_standing(const SiteConfig& site, Reader& store, const Card& card,
                                  const health::Records& history, bool with_suspects) {
  const bool sees_all = store.shows_everyone();
  const std::vector<health::Standing> standings =
      look_at_fleet(store, {{card.cluster},
                            {card.gpu.node},
                            ask_for_service(site, store, {card.cluster}),
                            with_suspects && sees_all ? usual_suspects(store, {card.cluster}).rows
                                                      : std::vector<Suspicion>(),
                            &history});
  const health::Standing* own =
      find_standing(standings, card.cluster, card.gpu.node, card.gpu.index);
  if (own != nullptr) return *own;
  return {card, false, health::Action::kUnknown,
          sees_all ? "no collector reports on it" : "you are shown no collector's report on it"};
}

}  // namespace

std::vector<const Stay*> stays_named(const health::CardHistory& history, const std::string& name) {
  std::vector<const Stay*> named;
  for (const Life& life : history.lives()) {
    if (is_called(life.card, lower(name)))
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
                                      const std::string& name, bool with_suspects) {
  const auto store = open_reader(site.store, warn_incomplete);
  const health::Records records =
      read_health_records(*store, {{}, clusters, nodes_of_card(*store, clusters, name)});
  const auto history = std::make_shared<health::CardHistory>(records);
  if (stays_named(*history, name).empty())
    *history = health::CardHistory({cards_from_runs(*store, clusters, the_one_gpu(name))});
  std::vector<CardPage> pages;
  for (const Stay* last : stays_named(*history, name)) {
    const Life& life = *last->life;
    CardPage& page = pages.emplace_back(CardPage{history, life.card, life.stays, life.events,
                                                 predecessors_of(*last, *history),
                                                 count_cost(site, *history, life, records.events)});
    page.card.cluster = last->card.cluster;
    page.card.gpu = last->card.gpu;
    RecordFilter places;
    for (const Stay* stay : life.stays) places.nodes.insert(stay->card.gpu.node);
    page.service = read_service_actions(*store, places);
    drop_if(page.service, [&](const Action& action) {
      const Stay* stay = history->stay_at(action.cluster, action.gpu(), action.time);
      return !action.gpu_index || stay == nullptr || stay->life != &life;
    });
    if (last->until != 0) continue;
    page.now = present_standing(site, *store, page.card, records, with_suspects);
    add_reported_damage(page.now->problems, page.events);
  }
  return pages;
}

}  // namespace gpuidx
