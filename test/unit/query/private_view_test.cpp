#include "query/private_view.h"

#include "record/action.h"
#include "record/delivery_status.h"
#include "record/health.h"
#include "record/step.h"
#include "support/check.h"
#include "support/runs.h"
#include "support/shell.h"

namespace gpuidx::test {
namespace {

constexpr Time kViewedStart = kMarchFirst + kHour;

Run run_owned_by(uint32_t jobid, const std::string& user, uint32_t uid,
                 const std::string& account) {
  Run run = make_run(jobid, kViewedStart, kViewedStart + kHour, "n1:0");
  run.username = user;
  run.user_id = uid;
  run.account = account;
  run.carried.push_back({"script", json::quote("password of " + user)});
  run.run_id = make_run_id(run);
  return run;
}

Record step_owned_by(uint32_t jobid, const std::string& user, Time start) {
  Step step;
  step.cluster = "lab";
  step.node = "n1";
  step.jobid = jobid;
  step.step_id = "0";
  step.username = user;
  step.start = start;
  step.end = start + 10;
  return to_record(step);
}

Viewer viewer_ada() { return {1000, "ada", false, true, "lab"}; }

// Jobs 1 and 2 are those of ada and bo in one account. Jobs 3 and 4 are of earlier people who had
// ada's name or her uid, and job 5 is in another cluster's account of the same name.
class ViewedStore {
 public:
  ViewedStore() {
    Run elsewhere = run_owned_by(5, "bo", 1001, "vision");
    elsewhere.cluster = "other";
    elsewhere.run_id = make_run_id(elsewhere);
    options_.location = scratch_.path("store");
    store_runs(options_.location,
               {run_owned_by(1, "ada", 1000, "vision"), run_owned_by(2, "bo", 1001, "vision"),
                run_owned_by(3, "ada", 900, "old"), run_owned_by(4, "cy", 1000, "old"), elsewhere});
  }

  void add(const std::vector<Record>& records) const { store_records(options_.location, records); }

  // By job.
  std::map<uint32_t, std::string> scripts(const Viewer& viewer,
                                          const RunFilter& filter = {}) const {
    std::map<uint32_t, std::string> seen;
    const auto store = open_reader(options_, nullptr);
    PrivateView(*store, viewer, nullptr).runs(filter, Detail::kWhole, [&](const Run& run) {
      seen[run.jobid] = run.carried_text("script");
    });
    return seen;
  }

  // One member of each record, as JSON, sorted.
  Strings members(const Viewer& viewer, Kind kind, const char* key,
                  const std::vector<Run>& running = {}) const {
    Strings seen;
    const auto store = open_reader(options_, nullptr);
    PrivateView view(*store, viewer, [&] { return running; });
    view.records(kind, {}, [&](const json::Value& record) {
      const json::Value* member = json::find(record, key);
      seen.push_back(member != nullptr ? json::serialize(*member) : "");
    });
    std::sort(seen.begin(), seen.end());
    return seen;
  }

 private:
  Scratch scratch_;
  StoreOptions options_;
};

}  // namespace

Test(private_view, a_user_sees_the_runs_that_have_both_her_name_and_her_uid) {
  const ViewedStore store;
  require_equal(store.scripts(viewer_ada()), {{1, "password of ada"}});
  RunFilter others;
  others.users = {"bo"};
  require_equal(store.scripts(viewer_ada(), others), {});
}

Test(private_view, a_coordinator_sees_her_accounts_runs_without_their_scripts) {
  const ViewedStore store;
  Viewer viewer = viewer_ada();
  viewer.coordinated = {"vision"};
  require_equal(store.scripts(viewer), {{1, "password of ada"}, {2, ""}});
  viewer.sees_all = true;
  require_equal(store.scripts(viewer).size(), 5);
  require_equal(store.scripts(viewer).at(2), "password of bo");
}

Test(private_view, a_step_is_shown_only_with_a_visible_run_of_its_job_time_and_owner) {
  const ViewedStore store;
  store.add({step_owned_by(1, "ada", kViewedStart), step_owned_by(2, "bo", kViewedStart),
             step_owned_by(1, "bo", kViewedStart + 20), step_owned_by(1, "", kViewedStart + kDay),
             step_owned_by(6, "ada", kViewedStart)});
  require_equal(store.members(viewer_ada(), Kind::kStep, "jobid"), {"1"});
  require_equal(
      store.members(viewer_ada(), Kind::kStep, "jobid", {run_owned_by(6, "ada", 1000, "vision")}),
      {"1", "6"});
}

Test(private_view, cards_and_their_collectors_are_shown_unless_nodes_are_private) {
  const ViewedStore store;
  store.add({to_record(CollectorReport{"lab", "n1", kViewedStart, 60}),
             to_record(HealthEvent{"lab", {"n1", 0}, "GPU-a", kViewedStart, "lost"})});
  Viewer viewer = viewer_ada();
  for (const Kind kind : {Kind::kCollector, Kind::kHealth}) {
    viewer.sees_nodes = true;
    require_equal(store.members(viewer, kind, "node"), {R"("n1")"});
    viewer.sees_nodes = false;
    require_equal(store.members(viewer, kind, "node"), {});
  }
}

Test(private_view, a_user_learns_that_records_are_missing_but_not_whose_or_how_many) {
  const ViewedStore store;
  DeliveryStatus status;
  status.cluster = "lab";
  status.recording_since = status.seen = kViewedStart;
  status.set_aside = 7;
  status.last_error = "job 2 of bo was refused";
  Action forget{"all", kViewedStart, "forget"};
  forget.label = "forgotten-1";
  store.add({to_record(status), to_record(forget),
             to_record(Action{"all", kViewedStart + 1, "prune", kMarchFirst, {"run"}})});
  require_equal(store.members(viewer_ada(), Kind::kMark, "set_aside"), {"1"});
  require_lacks(store.members(viewer_ada(), Kind::kMark, "last_error").at(0), "bo");
  require_equal(store.members(viewer_ada(), Kind::kAction, "action"), {R"("prune")"});
}

}  // namespace gpuidx::test
