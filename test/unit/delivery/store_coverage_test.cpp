// A store is vouched for only over the time in which it got the records.

#include "base/file.h"
#include "delivery/plugin_options.h"
#include "query/coverage.h"
#include "record/run_json.h"
#include "spool/spool.h"
#include "support/check.h"
#include "support/delivered.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

// One controller, whose JobCompLoc changes between its starts.
class MovingController {
 public:
  std::string path(const std::string& store) const { return scratch_.path(store); }

  // Starts the plugin, ends one job, and stops once the store has heard of that.
  // Returns the job's end.
  Time end_a_job(const std::string& store, const std::string& parameters = "") {
    next_second();
    const DeliveryOptions options =
        read_plugin_options({"lab", scratch_.path(), path(store), parameters, false}).delivery;
    Delivery delivery(options, LogLines().logger());
    const Time end = next_second();
    delivery.append(run_facts_json(make_run(++jobid_, end - 1, end, "n1:0")));
    wait_until("it is vouched for", [&] {
      const auto own = spool::Spool(options.spool).load_status();
      if (!own || own->seen <= end || own->backlog > 0) return false;
      return options.job_index_only || seen_in(store) > end;
    });
    return end;
  }

  // Whether the store would claim to have a run that ended then, once it is delivered.
  bool covers(const std::string& store, Time end) const {
    const Coverage::Fate fate = Coverage(*reader(store), {}).fate_of("lab", end);
    return fate == Coverage::kDelivered || fate == Coverage::kUnconfirmed;
  }

 private:
  std::unique_ptr<Reader> reader(const std::string& store) const {
    StoreOptions options;
    options.location = path(store);
    return open_reader(options, nullptr);
  }

  Time seen_in(const std::string& store) const {
    if (list_directory(path(store) + "/mark").empty()) return 0;
    return read_delivery_statuses(*reader(store)).at(0).seen;
  }

  Scratch scratch_;
  uint32_t jobid_ = 0;
};

}  // namespace

Test(store_coverage, each_store_covers_its_own_time_also_after_a_return) {
  MovingController controller;
  const Time first = controller.end_a_job("a");
  // What a store has confirmed trails the clock a little.
  next_second();
  controller.end_a_job("a");
  const Time second = controller.end_a_job("b");
  require(!controller.covers("b", first) && controller.covers("b", second), "the new store");
  const Time third = controller.end_a_job("a");
  require(controller.covers("a", first), "it forgot its own time");
  require(!controller.covers("a", second), "it vouches for the other's time");
  require(controller.covers("a", third), "it does not cover the present");
}

Test(store_coverage, a_moved_store_keeps_its_time_and_an_emptied_one_does_not) {
  MovingController controller;
  const Time first = controller.end_a_job("a");
  output_of(fmt::format("mv {} {}", controller.path("a"), controller.path("b")));
  const Time second = controller.end_a_job("b");
  for (Time time = first; time <= second; ++time) {
    require(controller.covers("b", time), "the move left a hole");
  }
  output_of("rm -r " + controller.path("b"));
  const Time third = controller.end_a_job("b");
  require(!controller.covers("b", second) && controller.covers("b", third), "the emptied store");
}

Test(store_coverage, runs_count_as_elsewhere_also_if_no_status_went_with_them) {
  MovingController controller;
  controller.end_a_job("a");
  const Time elsewhere = controller.end_a_job("b", "job_index_only");
  controller.end_a_job("a");
  require(!controller.covers("a", elsewhere), "it vouches for the other's time");
}

Test(store_coverage, an_older_releases_spool_vouches_for_nothing_in_a_new_store) {
  MovingController controller;
  DeliveryStatus old;
  old.cluster = "lab";
  old.recording_since = kMarchFirst;
  old.seen = old.delivered_through = now();
  spool::Spool(controller.path("gpuidx/spool")).save_status(old);
  controller.end_a_job("new");
  require(!controller.covers("new", kMarchFirst + kDay), "it vouches for the old store's time");
}

}  // namespace gpuidx::test
