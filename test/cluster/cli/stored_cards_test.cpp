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

}  // namespace gpuidx::test
