#include "base/error.h"
#include "base/local_time.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/suspects/repairs.h"
#include "cli/suspects/words.h"
#include "query/runs.h"
#include "store/writer.h"

namespace gpuidx::cli {
namespace {

constexpr int kFoundSuspect = 2;

// The ranking shows so many rows in full; --gpu shows any.
constexpr size_t kMostExplained = 10;

Options suspects_options() {
  Options options = filter_options();
  for (Option& option : options) {
    if (option.names()[0] != "state") continue;
    option = {"state|failure-states", "s", "LIST", "states that count as failure (default: F,NF)"};
  }
  return options +
         Options{
             {"all", "", nullptr, "also list the GPUs that nothing speaks against"},
             {"timeline", "", nullptr, "with --gpu: its runs day by day, and its latest failures"},
             {"repaired", "", "LIST", "start clean from then on: n1:2@TIME, n1@TIME, or just TIME"},
             {"record", "", nullptr, "keep the repairs in the store, for every later question"},
             {"false-alarms",
              "",
              "SHARE",
              "of healthy clusters that get a suspect",
              "0.01",
              {1e-9, 0.5}},
         } +
         table_options() + store_options();
}

SuspectQuery read_suspect_query(const Arguments& arguments) {
  SuspectQuery query;
  query.filter = read_filter(arguments, 0);
  query.may_reach_back = !arguments.has("starttime");
  Window& window = query.filter.window;
  if (query.may_reach_back) window.from = std::max<Time>(0, window.to - kUsualSuspectWindow);
  if (!query.filter.states.empty()) query.failure_states.clear();
  for (const std::string& name : std::exchange(query.filter.states, {}))
    query.failure_states.insert(parse_state(name));
  query.repairs = parse_repairs(arguments.list("repaired"), query.filter);
  if (!arguments.has("endtime")) window.to = now();  // a repair "@now" may be a second later
  query.false_alarms = arguments.number("false-alarms");
  query.shows_all = arguments.has("all");
  query.records_repairs = arguments.has("record");
  if (query.records_repairs && !arguments.has("repaired")) fail("--record needs --repaired");
  if (arguments.has("timeline") && query.filter.gpus.empty()) fail("--timeline needs --gpu");
  return query;
}

void record_repairs(const StoreOptions& store, const std::vector<Card>& cards) {
  write_all(*open_writer(store), cards, "the repair was");
  for (const Card& card : cards) {
    warn(fmt::format("recorded that {} in {} starts clean at {}", card.gpu.label(), card.cluster,
                     format_local_time(card.since)));
  }
}

// A mistyped name must not pass for a card without a fault.
void check_suspect_names(Reader& store, RunFilter filter, const SuspectAnswer& answer) {
  filter.window = {};
  if (!answer.has_choice && !has_any_run(store, filter) && has_any_run(store, {}))
    fail("no run in the store matches these options; is a name mistyped?");
  for (const auto& [cluster, examined] : answer.clusters) {
    for (const Gpu& gpu : examined.gpus) {
      filter.nodes.erase(gpu.node);
      filter.gpus.erase(gpu);
    }
  }
  Strings unused(filter.nodes.begin(), filter.nodes.end());
  for (const Gpu& gpu : filter.gpus) unused.push_back(gpu.label());
  if (!unused.empty()) warn("no run in this window failed or passed on " + join(unused, ", "));
}

void print_paragraph(const Strings& lines) {
  for (const std::string& line : lines) fmt::print("{}\n", printable(line));
}

void tell_of_suspects(const Arguments& arguments, const SuspectAnswer& answer,
                      const SuspectContext& context) {
  print_paragraph(summarise(answer));
  print_paragraph(shortcomings(answer));
  if (answer.rows.empty()) return;
  fmt::print("\n");
  Table table(arguments, headings_of(suspect_fields({})), usual_suspect_format(answer));
  for (const Suspicion& row : answer.rows) table.add_fields(suspect_fields(row));
  table.print();
  for (size_t i = 0; i < answer.rows.size(); ++i) {
    const Suspicion& row = answer.rows[i];
    const bool is_grave = row.verdict <= suspects::Verdict::kHardwareErrors;
    if (!arguments.has("gpu") && (!is_grave || i == kMostExplained))
      return fmt::print("\n'gpuidx suspects --gpu GPU' explains any row.\n");
    fmt::print("\n");
    print_paragraph(explain(row, context, arguments.has("timeline")));
  }
  if (arguments.has("gpu") && !arguments.has("timeline"))
    fmt::print("\n--timeline adds the runs, day by day.\n");
}

int run_suspects(const Arguments& arguments) {
  Table fixed(arguments, headings_of(suspect_fields({})),
              "Cluster,GPU,Verdict,Since,Until,Runs,Failed,Expected,Users,Evidence");
  if (fixed.listed_fields()) return 0;
  const SuspectQuery query = read_suspect_query(arguments);
  const SiteConfig site = read_site(arguments);
  RunFilter vouched = query.filter;
  if (query.may_reach_back) vouched.window.from = 0;
  vouched.gpus.clear();
  RunQuery history(site, vouched, RunQuery::kStored);
  history.refuse_unknown_names();
  for (const Kind kind : {Kind::kStep, Kind::kHealth}) history.warn_if_pruned(kind);
  const SuspectAnswer answer = search_for_suspects(history.store(), query);
  check_suspect_names(history.store(), query.filter, answer);
  if (query.records_repairs) record_repairs(site.store, answer.repairs);

  // Among several clusters, a command must say which it means.
  SuspectContext context{site.cluster.empty() && answer.clusters.size() > 1 ? "?" : site.cluster};
  NameSet nodes;
  for (const Suspicion& row : answer.rows) nodes.insert(row.node);
  if (!nodes.empty()) {
    const NameSet& clusters = query.filter.clusters;
    context.standings = look_at_fleet(
        history.store(),
        {clusters, nodes, ask_for_service(site, history.store(), clusters), answer.rows});
  }
  if (fixed.tells_story()) {
    tell_of_suspects(arguments, answer, context);
  } else {
    for (const std::string& text : shortcomings(answer)) warn(text);
    fixed.print(answer.rows, suspect_fields,
                [&](auto& row) { return suspect_to_json(row, context); });
  }
  const bool is_grave = std::any_of(answer.rows.begin(), answer.rows.end(),
                                    [](const Suspicion& row) { return row.needs_action(); });
  return is_grave ? kFoundSuspect : 0;
}

const Registration kSuspects({
    "suspects",
    "which GPUs make jobs fail, worst first",
    "",
    {{"suspects", "is there a card or node that makes jobs fail?"},
     {"suspects --gpu n1:2", "the evidence on one card"},
     {"suspects --gpu n1:2 --timeline", "the same, and its runs day by day"},
     {"suspects -S now-30days --json", "for a nightly timer"},
     {"suspects -s F,NF,TO", "count time-outs as failures too"},
     {"suspects --repaired n1:2@now --record", "the card was repaired: start it clean"}},
    suspects_options(),
    run_suspects,
    "All runs in the window are compared; filters other than -S, -E and -M only choose the rows.\n"
    "Without -S the window is 90 days, or all history if nothing ran in its last week.\n"
    "Exit status: 2 if a row is \"suspect\" or \"ambiguous\", 1 on an error, 3 if the answer is\n"
    "incomplete, otherwise 0.",
});

}  // namespace
}  // namespace gpuidx::cli
