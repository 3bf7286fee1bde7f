#include "query/card_page.h"

#include "base/error.h"
#include "base/warnings.h"
#include "query/health_records.h"

namespace gpuidx {
namespace {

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

// The last stay of each card that is meant.
std::vector<Stay> stays_named(const std::vector<Stay>& stays, const std::string& name) {
  std::map<std::string, const Stay*> last;
  const std::string wanted = lower(name);
  for (const Stay& stay : stays) {
    const Strings names = {lower(stay.card.uuid), lower(stay.card.serial)};
    if (contains(names, wanted) || names[0] == "gpu-" + wanted) last[name_of(stay.card)] = &stay;
  }
  if (last.empty()) {
    const Gpu gpu = the_one_gpu(name);
    for (const Stay& stay : stays) {
      if (stay.card.gpu == gpu) last[stay.card.cluster] = &stay;
    }
  }
  std::vector<Stay> named;
  named.reserve(last.size());
  for (const auto& [key, stay] : last) named.push_back(*stay);
  return named;
}

// Without a collector, all that is known of a GPU is its runs.
std::vector<Stay> stays_from_runs(Reader& store, const NameSet& clusters, const Gpu& gpu) {
  RunFilter filter;
  filter.clusters = clusters;
  filter.gpus = {gpu};
  NameSet found;
  store.runs(filter, Detail::kBrief, [&](const Run& run) { found.insert(run.cluster); });
  if (found.empty()) fail("the store has no card record, event or run of {}", gpu.label());
  std::vector<Stay> stays;
  for (const std::string& cluster : found) stays.push_back({{cluster, gpu, 0, "", "", "", ""}});
  return stays;
}

void gather_stays(CardPage& page, const Stay& named, const std::vector<Stay>& stays) {
  const std::string& name = name_of(named.card);
  for (const Stay& stay : stays) {
    if (!name.empty() && name_of(stay.card) == name) page.stays.push_back(stay);
  }
  if (page.stays.empty()) page.stays = {named};
  // Nothing tells a card without a name from those before it, unless a repair does.
  if (name.empty() && named.repairs.empty()) page.stays[0].card.since = 0;
  std::set<std::tuple<Time, std::string, std::optional<uint32_t>, std::string>> seen;
  for (const Stay& stay : page.stays) {
    health::learn(page.card, stay.card);
    // Each part of a partitioned card has a copy.
    for (const HealthEvent& event : stay.events) {
      if (seen.emplace(event.time, event.event, event.xid, event.ends).second)
        page.events.push_back(event);
    }
  }
  std::stable_sort(page.events.begin(), page.events.end(),
                   [](const HealthEvent& a, const HealthEvent& b) { return a.time < b.time; });
  const Card& last = page.stays.back().card;
  page.card.cluster = last.cluster;
  page.card.gpu = last.gpu;
  for (const Stay& stay : stays) {
    const std::string& other = name_of(stay.card);
    if (is_same_slot(stay.card, last) && stay.card.since < last.since && !other.empty() &&
        other != name && !contains(page.predecessors, other)) {
      page.predecessors.push_back(other);
    }
  }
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

health::Cost count_cost(const SiteConfig& site, const std::vector<Stay>& stays) {
  RunFilter runs;
  RecordFilter steps;
  runs.window = {stays.front().card.since, 0};
  for (const Stay& stay : stays) {
    runs.window.to = std::max(runs.window.to, stay.until != 0 ? stay.until : now());
    runs.clusters.insert(stay.card.cluster);
    runs.gpus.insert(stay.card.gpu);
    steps.nodes.insert(stay.card.gpu.node);
  }
  steps.window = runs.window;
  steps.clusters = runs.clusters;
  RunQuery query(site, runs, RunQuery::kStored);
  health::CostCounter counter(stays);
  // Not for_each, which would take a card that no job has held for a slip of the hand.
  query.store().runs(query.stored_filter(), Detail::kBrief,
                     [&](const Run& run) { counter.add(run); });
  for (const Kind kind : {Kind::kStep, Kind::kHealth}) query.warn_if_pruned(kind);
  query.store().records(Kind::kStep, steps, [&](const json::Value& record) {
    try {
      counter.add(step_from_json(record));
    } catch (const Error& error) {
      warn_incomplete(fmt::format("a step record is left out: {}", error.what()));
    }
  });
  return counter.finish();
}

}  // namespace

std::vector<CardPage> find_card_pages(const SiteConfig& site, const NameSet& clusters,
                                      const std::string& name) {
  const auto store = open_reader(site.store, warn_incomplete);
  const health::Records records = read_health_records(*store, {{}, clusters});
  const std::vector<Stay> stays = health::find_stays(records);
  std::vector<Stay> named = stays_named(stays, name);
  if (named.empty()) named = stays_from_runs(*store, clusters, the_one_gpu(name));
  const std::vector<health::Standing> findings = health::assess(records, now());
  std::vector<CardPage> pages;
  for (const Stay& each : named) {
    CardPage& page = pages.emplace_back();
    gather_stays(page, each, stays);
    page.cost = count_cost(site, page.stays);
    if (page.stays.back().until != 0) continue;
    const auto found = std::find_if(findings.begin(), findings.end(), [&](const auto& finding) {
      return !finding.is_node && is_same_slot(finding.card, page.card);
    });
    const bool is_hidden = records.collectors.empty() && !store->shows_everyone();
    page.now = health::Standing{
        page.card, false, health::Action::kUnknown,
        is_hidden ? "you are shown no collector's report on it" : "no collector reports on it"};
    if (found != findings.end()) page.now = *found;
    add_reported_damage(page.now->problems, page.events);
  }
  return pages;
}

}  // namespace gpuidx
