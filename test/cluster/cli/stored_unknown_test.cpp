// What is not known must not pass for known, in any command and from either kind of store.
#include "record/card.h"

#include <regex>
#include "record/delivery_status.h"
#include "record/usage.h"
#include "support/check.h"
#include "support/cluster.h"
#include "support/fleet.h"

namespace gpuidx::test {
namespace {

using Ask = std::function<Result(const std::string&)>;

Time at(int hour) { return kMarchFirst + hour * kHour; }

void with_each_store(const std::function<void(const std::string& store, const Ask&)>& check) {
  const Scratch scratch;
  for (const std::string& store : {scratch.path("store"), new_index_url()}) {
    check(store,
          [&](const std::string& words) { return gpuidx("--store " + store + " " + words); });
  }
}

// It has delivered everything, and reported a moment ago.
DeliveryStatus healthy_sender() {
  DeliveryStatus sender;
  sender.cluster = "lab";
  sender.recording_since = at(0);
  sender.seen = sender.delivered_through = now();
  return sender;
}

// n1:0 is held at 02:30, n1:1 next at 04:00, and n1:2 next at 09:00.
void store_morning(const std::string& store, const DeliveryStatus& sender) {
  store_runs(store, {make_run(1, at(2), at(3), "n1:0"), make_run(2, at(4), at(5), "n1:1"),
                     make_run(3, at(9), at(10), "n1:2")});
  store_records(store, {to_record(sender)});
}

constexpr const char* kWhoThen = "who n1 --at 2026-03-01T02:30 -nP -o Status";

void require_every_command_warns(const Ask& ask, const std::string& warning, int status = 0) {
  for (const char* command : {"jobs", "common", "report", "usage", "idle", "suspects", "export"}) {
    const Result result = ask(fmt::format("{} -S 2026-03-01T01:00 -E 2026-03-02", command));
    require_equal(result.status, status);
    require_contains(command + result.err, warning);
  }
  require_contains(ask(kWhoThen).err, warning);
  require_contains(lower(ask("report -S 2026-03-01T01:00 -E 2026-03-02 --html").out),
                   lower(std::regex_replace(warning, std::regex(R"(2026-03-01T(\d\d:\d\d):00)"),
                                            "1 Mar 2026, $1")));
}

}  // namespace

Test(stored_unknown, time_without_the_plugin_is_not_vouched_for) {
  with_each_store([](const std::string& store, const Ask& ask) {
    DeliveryStatus sender = healthy_sender();
    store_morning(store, sender);
    const Result covered = ask(kWhoThen);
    require_equal(covered.out + covered.err, "held\nfree\nfree\n");

    // A run that held n1:2 from before 02:30 may have ended between 06:00 and 08:00.
    sender.add_not_recording({at(6), at(8)});
    store_records(store, {to_record(sender)});
    require_equal(ask(kWhoThen).out, "held\nfree\nunknown\n");
    require_equal(ask("who n1 --at 2026-03-01T07:00 -nP -o Status").out,
                  "unknown\nunknown\nunknown\n");
    require_equal(ask("who n1:2 --at 2026-03-01T08:30 -nP -o Status").out, "free\n");
    require_every_command_warns(ask,
                                "was not loaded from 2026-03-01T06:00:00 to 2026-03-01T08:00:00");
    require_equal(ask("jobs -S 2026-03-01T08:30").err, "");
    require_contains(ask("status").out,
                     "Not recording      2026-03-01T06:00:00 to 2026-03-01T08:00:00");
  });
}

Test(stored_unknown, a_sender_that_fell_silent_vouches_for_nothing_later) {
  with_each_store([](const std::string& store, const Ask& ask) {
    DeliveryStatus sender = healthy_sender();
    sender.seen = sender.delivered_through = at(6);
    store_morning(store, sender);
    require_equal(ask(kWhoThen).out, "held\nfree\nunknown\n");
    require_every_command_warns(ask, "that ended after 2026-03-01T06:00:00 may be missing");
  });
}

Test(stored_unknown, lost_records_and_time_before_the_plugin_leave_no_gpu_free) {
  with_each_store([](const std::string& store, const Ask& ask) {
    DeliveryStatus sender = healthy_sender();
    sender.dropped = 2;
    sender.last_dropped = at(4);
    store_morning(store, sender);
    require_equal(ask(kWhoThen).out, "held\nunknown\nunknown\n");
    require_every_command_warns(ask, "2 records of lab were set aside or lost", 3);

    sender = healthy_sender();
    sender.recording_since = at(3);
    store_records(store, {to_record(sender)});
    require_equal(ask(kWhoThen).out, "held\nunknown\nunknown\n");
    require_every_command_warns(ask, "are recorded since 2026-03-01T03:00:00");
    for (const char* clusters : {"LAB", "all", "other,Lab"}) {
      require_contains(ask(fmt::format("status -M {}", clusters)).out, "OK lab");
    }
    require_equal(ask("status -M other").status, 3);
  });
}

Test(stored_unknown, a_step_is_not_its_job_and_an_id_may_name_two_jobs) {
  with_each_store([](const std::string& store, const Ask& ask) {
    require_equal(ask("import " + source_path("test/data/site/05-wrapped-id.ndjson")).status, 0);
    const Result common = ask("common -j 512,540 -nP -o GPU,Jobs,Of");
    require_equal(common.out, "elm1:2|2|3\n");
    require_contains(common.err, "512 names two jobs");
    require_equal(ask("common -j 512,540 -u ada -nP").out, "");
    require_contains(ask("usage -j 540.2").err, "this shows the whole job");
    for (const char* command : {"jobs", "common"}) {
      require_contains(ask(fmt::format("{} -j 540.2", command)).err, "steps are not recorded");
    }

    Usage of_bram;
    of_bram.cluster = "lab";
    of_bram.jobid = 512;
    of_bram.gpu = {"elm1", 2};
    of_bram.start = *parse_utc("2023-01-09T08:00:00");
    of_bram.end = of_bram.start + kHour;
    store_records(store, {to_record(of_bram)});
    require_equal(lines_of(ask("export -u bram --kind usage").out).size(), 1);
    require_equal(ask("export -u ada --kind usage").out, "");
  });
}

Test(stored_unknown, a_card_that_has_since_been_replaced_is_not_flagged) {
  const Scratch scratch;
  Fleet fleet;
  fleet.spoil(on("n3:2", {Fleet::day(5)}));
  const auto card = [](Time since, const char* uuid) {
    return to_record(Card{"lab", {"n3", 2}, since, "node", uuid, "", ""});
  };
  store_runs(scratch.path(), fleet.runs);
  store_records(scratch.path(), {card(Fleet::day(0), "GPU-old")});
  const std::string window = " -S 2026-03-01 -E 2026-03-11 --store " + scratch.path();
  require_contains(gpuidx("report --html" + window).out, "n3:2 (suspect)");
  require_contains(gpuidx("suspects" + window).out, "gpuidx drain");

  store_records(scratch.path(), {card(Fleet::day(20), "GPU-new")});
  const std::string page = gpuidx("report --html" + window).out;
  require_lacks(page, "(suspect)");
  require_contains(page, "n3:2 in lab has since been repaired or replaced, at 21 Mar 2026");
  const Result suspects = gpuidx("suspects" + window);
  require_equal(suspects.status, 0);
  require_contains(suspects.out, "GPU-old");
  require_lacks(suspects.out, "gpuidx drain");
}

}  // namespace gpuidx::test
