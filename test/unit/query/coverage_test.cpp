#include "query/coverage.h"

#include "support/check.h"
#include "support/runs.h"
#include "support/shell.h"

namespace gpuidx::test {
namespace {

constexpr Time on_day(int day) { return kMarchFirst + day * kDay; }

// It has recorded since day 10, but for a pause on day 20, and has delivered all up to now.
DeliveryStatus sender_with_a_pause() {
  DeliveryStatus sender;
  sender.cluster = "lab";
  sender.recording_since = on_day(10);
  sender.not_recording = {{on_day(20), on_day(21)}};
  sender.seen = sender.delivered_through = now();
  return sender;
}

Coverage coverage_of(const std::vector<Record>& records) {
  const Scratch scratch;
  StoreOptions store;
  store.location = scratch.path();
  store_records(store.location, records);
  return {*open_reader(store, nullptr), {}};
}

std::string gaps(const Coverage& coverage, int from, int to) {
  return join(coverage.gaps_in({on_day(from), on_day(to)}), "; ");
}

}  // namespace

Test(coverage, a_runs_fate_follows_from_its_end) {
  DeliveryStatus sender = sender_with_a_pause();
  sender.delivered_through = on_day(30);
  const Coverage coverage = coverage_of({to_record(sender)});
  require_equal(coverage.fate_of("other", on_day(15)), Coverage::kNoSender);
  require_equal(coverage.fate_of("lab", on_day(10) - 1), Coverage::kNotRecorded);
  require_equal(coverage.fate_of("lab", on_day(10)), Coverage::kDelivered);
  require_equal(coverage.fate_of("lab", on_day(20) + 1), Coverage::kSwitchedOff);
  require_equal(coverage.fate_of("lab", on_day(30)), Coverage::kUnconfirmed);
  sender.backlog = 1;
  require_equal(coverage_of({to_record(sender)}).fate_of("lab", on_day(30)), Coverage::kWaiting);
}

Test(coverage, the_first_hole_is_the_next_pause_or_else_any_loss_since) {
  DeliveryStatus sender = sender_with_a_pause();
  sender.dropped = 1;
  sender.last_dropped = on_day(12);
  const Coverage coverage = coverage_of({to_record(sender)});
  require_equal(coverage.first_hole("lab", on_day(5)), on_day(5));
  require_equal(coverage.first_hole("lab", on_day(11)), on_day(11));
  require_equal(coverage.first_hole("lab", on_day(13)), on_day(20));
  require_equal(coverage.first_hole("lab", on_day(22)), kEndOfTime);
}

Test(coverage, a_window_is_told_of_the_gaps_that_may_hide_its_runs) {
  const Coverage coverage = coverage_of({to_record(sender_with_a_pause())});
  require_contains(gaps(coverage, 9, 11), "are recorded since");
  require_equal(gaps(coverage, 10, 12), "");
  // A run of these days may have ended in the pause.
  require_contains(gaps(coverage, 14, 15), "was not loaded");
  require_equal(gaps(coverage, 22, 23), "");
  require(!coverage.lacks_runs({on_day(0), on_day(30)}), "no run is known to be missing");
}

Test(coverage, runs_are_known_to_be_missing_while_they_wait_but_not_for_mere_silence) {
  DeliveryStatus sender = sender_with_a_pause();
  sender.seen = sender.delivered_through = sender.oldest_waiting = on_day(40);
  const Window late{on_day(39), on_day(41)};
  const Coverage silent = coverage_of({to_record(sender)});
  require_contains(gaps(silent, 39, 41), "its sender has not reported");
  require(!silent.lacks_runs(late), "a copy of a store has a silent sender too");
  sender.backlog = 3;
  const Coverage behind = coverage_of({to_record(sender)});
  require(behind.lacks_runs(late), "three wait");
  require(!behind.lacks_runs({on_day(22), on_day(23)}), "those were delivered long before");
}

Test(coverage, pruned_time_is_not_covered_for_the_kinds_that_were_pruned) {
  Action pruning;
  pruning.time = on_day(40);
  pruning.action = "prune";
  pruning.before = on_day(15);
  pruning.kinds = {"run"};
  const Coverage coverage = coverage_of({to_record(sender_with_a_pause()), to_record(pruning)});
  require_equal(coverage.fate_of("lab", on_day(14)), Coverage::kNotRecorded);
  require_equal(coverage.fate_of("lab", on_day(15)), Coverage::kDelivered);
  require_contains(gaps(coverage, 11, 12), "were pruned");
  require_equal(coverage.pruned_from(Kind::kUsage, {on_day(11), on_day(12)}), "");
}

}  // namespace gpuidx::test
