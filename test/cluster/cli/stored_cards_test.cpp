// What card, health, suspects and usage say of one card, from stored records.

#include "record/card.h"
#include "support/check.h"
#include "support/cluster.h"
#include "support/fleet.h"

namespace gpuidx::test {
namespace {

Result ask_of_cards(const std::string& store, const std::string& command) {
  return gpuidx(fmt::format("{} --store {}", command, shell_quote(store)));
}

Record placed(const Gpu& gpu, Time since, const std::string& uuid, const std::string& pci) {
  Card card{"lab", gpu, since, "node", uuid, pci, ""};
  card.checks = {"row_remap_failed"};
  return to_record(card);
}

// A collector that is at work now, with these cards by their IDX.
CollectorReport watching(const std::string& node, const Strings& uuids) {
  CollectorReport report{"lab", node, now(), kHour, kMarchFirst - kDay};
  for (const std::string& uuid : uuids)
    report.gpus.push_back({static_cast<uint32_t>(report.gpus.size()), uuid});
  return report;
}

}  // namespace

Test(stored_cards, damage_whose_event_is_gone_still_meets_the_criteria) {
  const Scratch scratch;
  CollectorReport report = watching("n1", {"GPU-a"});
  report.open = {{"lab", {"n1", 0}, "GPU-a", kMarchFirst + kHour, "row_remap_failed"}};
  store_runs(scratch.path(), {make_run(1, kMarchFirst, kMarchFirst + kHour, "n1:0")});
  store_records(scratch.path(), {placed({"n1", 0}, kMarchFirst, "GPU-a", "1a"), to_record(report)});
  const std::string page = ask_of_cards(scratch.path(), "card n1:0").out;
  require_contains(page, "Now          replace: bad memory could not be remapped\n");
  require_contains(page,
                   "criteria are met: bad memory could not be remapped, seen at 2026-03-01T01");
}

Test(stored_cards, a_suspect_that_moves_to_another_index_is_named_there_with_its_own_runs) {
  const Scratch scratch;
  Fleet fleet;
  fleet.spoil(on("n3:2"));
  for (const std::string& store : {scratch.path("store"), new_index_url()}) {
    store_runs(store, fleet.runs);
    store_records(store, {placed({"n3", 1}, Fleet::day(0), "GPU-good", "1a"),
                          placed({"n3", 2}, Fleet::day(0), "GPU-bad", "2a"),
                          placed({"n3", 1}, Fleet::day(11), "GPU-bad", "1a"),
                          placed({"n3", 2}, Fleet::day(11), "GPU-good", "2a")});
    const Result rows =
        ask_of_cards(store, "suspects --gpu n3:1-2 -nP -o GPU,Verdict,Runs,UUID,PCI");
    require_equal(rows.out, "n3:1|suspect|60|GPU-bad|1a\nn3:2|no sign|60|GPU-good|2a\n");
    require_equal(rows.status, 2);
    const std::string text = ask_of_cards(store, "suspects --gpu n3:1 --timeline").out;
    require_contains(text, "Was in       n3:2 until 2026-03-12T00:00:00\n");
    require_contains(text, "gpuidx drain n3:1 --act");
    require_contains(text, "  2026-03-10  XXXXXX\n");
    require_contains(ask_of_cards(store, "card n3:1").out, "60 of its 60 runs failed");

    require_equal(ask_of_cards(store, "suspects --repaired n3:2@now").status, 2);
    require_equal(ask_of_cards(store, "suspects --repaired n3:1@now --record").status, 0);
    refresh_opensearch();
    require_equal(ask_of_cards(store, "suspects").status, 0);
  }
}

Test(stored_cards, a_card_that_is_dropped_and_put_back_leaves_its_neighbours_in_one_slot_each) {
  const Scratch scratch;
  const auto where = [&](const char* name) {
    const json::Document pages =
        json::parse(ask_of_cards(scratch.path(), fmt::format("card {} --json", name)).out);
    Strings slots;
    for (const json::Value& slot : json::array(pages[0], "slots")) {
      if (json::find(slot, "@end") == nullptr) slots.push_back(json::text(slot, "gpu_id"));
    }
    return fmt::format("{} {} run: {}", join(slots, " "),
                       json::integer(pages[0], "runs").value_or(0), json::text(pages[0], "action"));
  };
  store_runs(scratch.path(), {make_run(1, Fleet::day(0.1), Fleet::day(0.2), "n1:1")});
  store_records(scratch.path(), {placed({"n1", 0}, Fleet::day(0), "GPU-a", "1a"),
                                 placed({"n1", 1}, Fleet::day(0), "GPU-b", "2a"),
                                 placed({"n1", 0}, Fleet::day(1), "GPU-b", "2a"),
                                 to_record(watching("n1", {"GPU-b"}))});
  require_contains(where("GPU-b"), "n1_gpu0 1 run");
  require_contains(ask_of_cards(scratch.path(), "card GPU-a").out, "taken out");
  store_records(scratch.path(), {placed({"n1", 0}, Fleet::day(2), "GPU-a", "1a"),
                                 to_record(watching("n1", {"GPU-a", "GPU-b"}))});
  store_runs(scratch.path(), {make_run(2, Fleet::day(4), Fleet::day(5), "n1:1")});
  require_equal(where("GPU-a"), "n1_gpu0 0 run: none");
  require_equal(where("GPU-b"), "n1_gpu1 2 run: none");
}

Test(stored_cards, damage_shows_on_the_cards_new_node_when_only_that_is_asked_about) {
  const Scratch scratch;
  store_runs(scratch.path(), {make_run(1, Fleet::day(0), Fleet::day(1), "n1:0")});
  store_records(
      scratch.path(),
      {placed({"n1", 0}, Fleet::day(0), "GPU-a", "1a"),
       to_record(HealthEvent{"lab", {"n1", 0}, "GPU-a", Fleet::day(1), "row_remap_failed"}),
       placed({"n2", 0}, Fleet::day(2), "GPU-a", "1a"), to_record(watching("n2", {"GPU-a"}))});
  require_equal(ask_of_cards(scratch.path(), "health n2 -nP -o GPU,Action").out, "n2:0|replace\n");
  require_equal(ask_of_cards(scratch.path(), "health n1 -nP -o GPU,Action").out, "n1|unknown\n");
}

// NVIDIA's first action for each of these is a reset.
Test(stored_cards, all_commands_agree_that_an_xid_is_the_cards_fault) {
  for (const int xid : {46, 109, 110, 119, 136, 143, 149, 155, 156, 158}) {
    const Scratch scratch;
    const std::string store = scratch.path("store");
    output_of(fmt::format("sed 's/\\b109\\b/{}/' {} >{}", xid,
                          source_path("test/data/xid-109.ndjson"), scratch.path("history")));
    require_equal(ask_of_cards(store, "import " + scratch.path("history")).status, 0);
    const Result health = ask_of_cards(store, "health -nP -o GPU,Action");
    require_equal(std::pair(health.status, lines_of(health.out).at(0)), {2, "elm1:2|reset"});
    require_contains(ask_of_cards(store, "usage 1701").out, "No advice");
    require_equal(ask_of_cards(store, "suspects -S 2026-03 --gpu elm1:2 -nP -o Xids").out,
                  fmt::format("{}\n", xid));
    require_contains(ask_of_cards(store, "card elm1:2 --json").out, R"(hardware","meaning")");
  }
}

}  // namespace gpuidx::test
