#include "analysis/health/card_history.h"

#include "analysis/health/findings.h"
#include "support/check.h"

namespace gpuidx::test {
namespace {

// Card X sits at the PCI address X for ever, unless another is given.
Card seen_in(const char* slot, Time since, const std::string& uuid, const std::string& pci = "") {
  return {"lab", parse_gpus(slot)[0], since, "node", uuid, pci.empty() ? uuid : pci};
}

CollectorReport report_of_n1(Time seen, const Strings& uuids) {
  CollectorReport report{"lab", "n1", seen, kMinute};
  for (const std::string& uuid : uuids)
    report.gpus.push_back({static_cast<uint32_t>(report.gpus.size()), uuid});
  return report;
}

std::string whereabouts(const health::Records& records, const std::string& uuid) {
  const health::CardHistory history(records);
  Strings stays;
  for (const health::Stay& stay : history.stays()) {
    if (stay.card.uuid != uuid) continue;
    stays.push_back(fmt::format("{} {}-{}", stay.card.gpu.label(), stay.card.since,
                                stay.until != 0 ? std::to_string(stay.until) : "now"));
  }
  return join(stays, ", ");
}

std::string uuid_at(const health::Records& records, const char* slot, Time time) {
  const health::CardHistory history(records);
  const Card* card = history.at("lab", parse_gpus(slot)[0], time);
  return card != nullptr ? card->uuid + " at " + card->pci_address : "unknown";
}

std::string actions_in(const health::Records& records, Time current) {
  Strings actions;
  for (const health::Standing& each : health::assess(records, current)) {
    if (each.is_sick())
      actions.push_back(each.label() + " " + std::string(action_name(each.action)));
  }
  return join(actions, ", ");
}

// A is dropped from gres.conf at 200, so that B and C move down.
health::Records without_card_a() {
  return {{seen_in("n1:0", 100, "A"), seen_in("n1:1", 100, "B"), seen_in("n1:2", 100, "C"),
           seen_in("n1:0", 200, "B"), seen_in("n1:1", 200, "C")},
          {},
          {report_of_n1(250, {"B", "C"})}};
}

}  // namespace

Test(card_history, a_card_that_is_renumbered_is_in_one_slot_at_a_time) {
  health::Records records = without_card_a();
  require_equal(whereabouts(records, "A"), "n1:0 100-200");
  require_equal(whereabouts(records, "C"), "n1:2 100-200, n1:1 200-now");

  // The collector last saw C behind IDX 2, so it records nothing when C is there again.
  records.cards.push_back(seen_in("n1:0", 300, "A"));
  records.cards.push_back(seen_in("n1:1", 300, "B"));
  records.cards.push_back({"lab", {"n1", 2}, 250, "manual"});
  records.collectors = {report_of_n1(400, {"A", "B", "C"})};
  require_equal(whereabouts(records, "A"), "n1:0 100-200, n1:0 300-now");
  require_equal(whereabouts(records, "C"), "n1:2 100-200, n1:1 200-300, n1:2 300-now");
  require_equal(uuid_at(records, "n1:2", 350), "C at C");
  require_equal(uuid_at({records.cards}, "n1:2", 350), "C at C");
}

Test(card_history, the_parts_of_a_partitioned_card_are_all_there) {
  const health::Records records{
      {seen_in("n1:0", 100, "A"), seen_in("n1:1", 100, "A"), seen_in("n1:2", 200, "A")},
      {},
      {report_of_n1(300, {"A", "A", "A"})}};
  require_equal(whereabouts(records, "A"), "n1:0 100-now, n1:1 100-now, n1:2 200-now");
}

Test(card_history, a_slot_is_known_only_while_its_card_is_there) {
  const health::Records records{{seen_in("n1:0", 100, "A", "1a"), seen_in("n1:0", 150, "A", "2a"),
                                 seen_in("n2:0", 200, "A")}};
  require_equal(uuid_at(records, "n1:0", 99), "unknown");
  require_equal(uuid_at(records, "n1:0", 100), "A at 1a");
  require_equal(uuid_at(records, "n1:0", 199), "A at 2a");
  require_equal(uuid_at(records, "n1:0", 200), "unknown");
  require_equal(uuid_at(records, "n2:0", 200), "A at A");
}

Test(card_history, a_card_that_has_vanished_stays_listed_until_it_is_accounted_for) {
  const auto after = [](const std::vector<Card>& more, const Strings& uuids) {
    health::Records records = without_card_a();
    records.cards.insert(records.cards.end(), more.begin(), more.end());
    records.collectors = {report_of_n1(400, uuids)};
    return actions_in(records, 400);
  };
  require_equal(health::assess(without_card_a(), 250).at(0).cause,
                "the card that was IDX 0 has vanished (A)");
  require_equal(after({}, {"B"}), "n1 watch, n1 watch");
  require_equal(after({seen_in("n1:2", 300, "D")}, {"B", "C", "D"}), "");
  require_equal(after({seen_in("n2:0", 300, "A")}, {"B", "C"}), "");
  require_equal(after({{"lab", {"n1", 0}, 300, "manual"}}, {"B", "C"}), "");
}

Test(card_history, an_xid_follows_a_renumbered_card_but_only_damage_goes_to_another_node) {
  health::Records records = without_card_a();
  records.events = {{"lab", {"n1", 1}, "B", 150, "xid", 48},
                    {"lab", {"n1", 2}, "C", 150, "row_remap_failed"}};
  require_equal(actions_in(records, 260), "n1:1 replace, n1:0 reset, n1 watch");
  records.collectors.clear();
  records.cards.push_back(seen_in("n2:0", 300, "B"));
  records.cards.push_back(seen_in("n2:1", 300, "C"));
  require_equal(actions_in(records, 310), "n2:1 replace");
  records.cards.push_back({"lab", {"n1", 1}, 280, "manual"});
  require_equal(actions_in(records, 310), "");
}

}  // namespace gpuidx::test
