#include "query/card_page.h"
#include "query/health_records.h"
#include "query/suspect_search.h"
#include "support/check.h"
#include "support/fleet.h"
#include "support/shell.h"

namespace gpuidx::test {
namespace {

std::unique_ptr<Reader> reader_with(const Scratch& scratch, const std::vector<Run>& runs,
                                    const std::vector<Card>& cards,
                                    const std::vector<HealthEvent>& events = {}) {
  std::vector<Record> records;
  records.reserve(runs.size() + cards.size() + events.size());
  for (const Run& run : runs) records.push_back(to_record(run));
  for (const Card& card : cards) records.push_back(to_record(card));
  for (const HealthEvent& event : events) records.push_back(to_record(event));
  StoreOptions options;
  options.location = scratch.path();
  store_records(options.location, records);
  return open_reader(options, [](const std::string& text) { require(false, text); });
}

Card card_in(const char* slot, double day, const std::string& uuid) {
  return {"lab", parse_gpus(slot)[0], Fleet::day(day), "node", uuid};
}

// The rows that are not weak, as "n1:2 suspect GPU-a", with "later" for a repair after the window.
std::string rows_of(const Fleet& fleet, const std::vector<Card>& cards,
                    const SuspectQuery& query = {}) {
  const Scratch scratch;
  Strings rows;
  const SuspectAnswer answer =
      search_for_suspects(*reader_with(scratch, fleet.runs, cards, fleet.events), query);
  for (const Suspicion& row : answer.rows) {
    if (row.verdict == suspects::Verdict::kWeak) continue;
    rows.emplace_back(trim(fmt::format("{} {} {}{}", row.label(), verdict_name(row.verdict),
                                       row.card.uuid, row.repaired_later != 0 ? " later" : "")));
  }
  return join(rows, ", ");
}

// GPU-bad kills every run, in n3:2 and from day 5 in `slot`, whose card it changes places with.
std::vector<Card> move_bad_card(Fleet& fleet, const char* slot) {
  fleet.spoil(on("n3:2", {0, Fleet::day(5) - 1}));
  fleet.spoil(on(slot, {Fleet::day(5)}));
  return {card_in("n3:2", 1, "GPU-bad"), card_in(slot, 1, "GPU-good"),
          card_in("n3:2", 5, "GPU-good"), card_in(slot, 5, "GPU-bad")};
}

}  // namespace

Test(suspect_search, a_card_takes_all_its_runs_to_another_slot_or_node) {
  for (const std::string slot : {"n3:1", "n5:0"}) {
    Fleet fleet;
    const std::vector<Card> cards = move_bad_card(fleet, slot.c_str());
    const Scratch scratch;
    const SuspectAnswer answer = search_for_suspects(*reader_with(scratch, fleet.runs, cards), {});
    require_equal(answer.rows.at(0).tally.failures, 60);  // six a day for ten days
    require_equal(rows_of(fleet, cards), slot + " suspect GPU-bad");

    SuspectQuery before_the_move;
    before_the_move.filter.window.to = Fleet::day(4.9);
    require_equal(rows_of(fleet, cards, before_the_move), slot + " suspect GPU-bad");
  }
}

Test(suspect_search, a_card_is_named_on_a_node_that_has_had_no_run) {
  Fleet fleet;
  fleet.spoil(on("n3:2"));
  require_equal(rows_of(fleet, {card_in("n3:2", 0, "GPU-bad"), card_in("n9:0", 11, "GPU-bad")}),
                "n9:0 suspect GPU-bad");
}

Test(suspect_search, a_bad_node_keeps_its_failures_when_a_card_leaves_it) {
  Fleet fleet;
  fleet.spoil(on("n3:0-3", {Fleet::day(4)}));
  require_equal(rows_of(fleet, {card_in("n3:2", 0, "GPU-a"), card_in("n5:0", 0, "GPU-b"),
                                card_in("n3:2", 9, "GPU-b"), card_in("n5:0", 9, "GPU-a")}),
                "n3 suspect");
}

Test(suspect_search, a_repair_goes_to_the_card_that_was_in_the_slot_then) {
  Fleet fleet;
  fleet.spoil(on("n3:2"));
  const std::vector<Card> cards = {card_in("n3:2", 0, "GPU-bad"), card_in("n3:1", 0, "GPU-good"),
                                   card_in("n3:2", 12, "GPU-good"), card_in("n3:1", 12, "GPU-bad")};
  const auto after_repair = [&](const Gpu& gpu, double day) {
    SuspectQuery query;
    query.repairs.gpus[gpu] = Fleet::day(day);
    return rows_of(fleet, cards, query);
  };
  require_equal(after_repair({"n3", 2}, 11), "");
  require_equal(after_repair({"n3", 1}, 13), "");
  require_equal(after_repair({"n3", 1}, 11), "n3:1 suspect GPU-bad");
  require_equal(after_repair({"n3", 2}, 13), "n3:1 suspect GPU-bad");
}

Test(suspect_search, a_card_that_is_taken_out_leaves_nothing_to_its_successor_until_it_returns) {
  Fleet fleet;
  fleet.spoil(on("n3:2"));
  fleet.events = {{"lab", {"n3", 2}, "", Fleet::day(3), "xid", 48}};
  std::vector<Card> cards = {card_in("n3:2", 0, "GPU-bad"), card_in("n3:3", 0, "GPU-good"),
                             card_in("n3:2", 12, "GPU-good")};
  require_equal(rows_of(fleet, cards), "");
  SuspectQuery earlier;
  earlier.filter.window.to = Fleet::day(11);
  require_equal(rows_of(fleet, cards, earlier), "n3:2 suspect GPU-bad later");
  cards.push_back(card_in("n3:2", 14, "GPU-bad"));
  require_equal(rows_of(fleet, cards), "n3:2 suspect GPU-bad");
}

Test(suspect_search, a_job_chooses_the_card_that_it_had_and_xids_follow_theirs) {
  Fleet fleet;
  const std::vector<Card> cards = move_bad_card(fleet, "n5:0");
  fleet.events = {{"lab", {"n3", 2}, "", Fleet::day(7), "xid", 48},
                  {"lab", {"n5", 0}, "", Fleet::day(2), "xid", 79}};
  require_equal(rows_of(fleet, cards), "n5:0 suspect GPU-bad, n3:2 hardware errors GPU-good");
  SuspectQuery query;
  query.filter.jobs.push_back({fleet.add("ada", Fleet::day(2), 9, "n3:2", "FAILED").jobid, {}, {}});
  require_equal(rows_of(fleet, cards, query), "n5:0 suspect GPU-bad");
}

Test(health_records, a_question_about_a_node_reads_its_cards_events_from_other_nodes) {
  const Scratch scratch;
  const auto store = reader_with(
      scratch, {},
      {card_in("n1:0", 0, "GPU-a"), card_in("n2:0", 2, "GPU-a"), card_in("n3:0", 0, "GPU-b")},
      {{"lab", {"n1", 0}, "GPU-a", Fleet::day(1), "row_remap_failed"},
       {"lab", {"n3", 0}, "GPU-b", Fleet::day(1), "lost"}});
  const health::Records records = read_health_records(*store, {{}, {}, {"n2"}});
  require_equal(records.events.size(), 1);
  require_equal(records.events[0].event, "row_remap_failed");
}

Test(card_page, a_name_is_a_uuid_a_serial_number_or_the_last_card_in_a_slot) {
  std::vector<Card> cards = {card_in("n1:0", 0, "GPU-a1"), card_in("n1:1", 0, "GPU-a2"),
                             card_in("n2:3", 1, "GPU-a1")};
  cards[0].serial = cards[1].serial = "SN-1";
  const health::CardHistory history({cards});
  const auto slots = [&](const char* name) {
    Strings labels;
    for (const health::Stay* stay : stays_named(history, name))
      labels.push_back(stay->card.gpu.label());
    return join(labels, " ");
  };
  for (const char* name : {"GPU-a1", "gpu-A1", "a1", "n1:0", "n2_gpu3"})
    require_equal(slots(name), "n2:3");
  require_equal(slots("sn-1"), "n2:3 n1:1");
  require_equal(slots("n7:0"), "");
  require_error([&] { slots("SN-9"); }, "knows no card");
  require_error([&] { slots("n1:0-1"); }, "is 2 GPUs");
}

}  // namespace gpuidx::test
