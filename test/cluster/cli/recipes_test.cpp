// contrib/kibana and contrib/curl, against one small history on OpenSearch.

#include <map>

#include "base/file.h"
#include "record/action.h"
#include "record/census.h"
#include "record/delivery_status.h"
#include "record/health.h"
#include "record/step.h"
#include "record/usage.h"
#include "support/check.h"
#include "support/cluster.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

Record recipe_run(uint32_t jobid, const char* user, const char* state, Time from, Time to,
                  const char* gpus, const char* type = "a100", std::optional<double> share = {}) {
  Run run = make_run(jobid, kMarchFirst + from * kHour, kMarchFirst + to * kHour, gpus);
  run.username = user;
  run.state = RunState(state);
  for (GpuHold& hold : *run.gpu_alloc) {
    hold.type = type;
    hold.share = share;
  }
  return to_record(run);
}

// One hour of a job on a GPU of n1, unmeasured without `mean`.
Record recipe_usage(uint32_t jobid, const char* user, uint32_t index, Time hour,
                    std::optional<double> mean, double idle = 0, double sampled = 3600) {
  Usage usage;
  usage.cluster = "lab";
  usage.jobid = jobid;
  usage.username = user;
  usage.gpu = {"n1", index};
  usage.start = kMarchFirst + hour * kHour;
  usage.end = usage.start + kHour;
  if (!mean) return to_record(usage);
  usage.sampled_seconds = sampled;
  usage.idle_seconds = idle;
  usage.util_mean = mean;
  usage.util_max = *mean + 5;
  usage.mem_max_bytes = 1000 * (hour + 1);
  usage.energy_joules = 1;
  return to_record(usage);
}

Record recipe_step(const char* step_id, Indices gpus, Indices failed_gpus) {
  Step step;
  step.cluster = "lab";
  step.jobid = 1;
  step.username = "ada";
  step.node = "n1";
  step.step_id = step_id;
  step.start = kMarchFirst;
  step.end = kMarchFirst + kMinute;
  step.gpus = std::move(gpus);
  step.failed_gpus = std::move(failed_gpus);
  if (step.failed_gpus.empty()) return to_record(step);
  step.exit_code = "1:0";
  step.failed_at = step.end * 1000 - 750;
  return to_record(step);
}

// Not a job of anybody's.
Run holder_run() {
  Run run = make_run(7, kMarchFirst + 6 * kHour, kMarchFirst + 7 * kHour, "n1:1");
  run.username = kDrainUser;
  run.job_name = kDrainJob;
  run.state = State::kNodeFail;
  return run;
}

// Returns the job index. Another store on the server, and another cluster in it, have an n1 too.
std::string store_recipe_history() {
  DeliveryStatus mark;
  mark.cluster = "lab";
  mark.recording_since = mark.seen = kMarchFirst;
  mark.backlog = 7;
  mark.dropped = 1;
  Run elsewhere = make_run(2, kMarchFirst, kMarchFirst + kHour, "n1:0");
  elsewhere.state = State::kFailed;
  store_runs(new_index_url(), {elsewhere});
  elsewhere.cluster = "far";
  elsewhere.run_id = make_run_id(elsewhere);
  Action drain{"lab", kMarchFirst + 6 * kHour, "drain"};
  std::tie(drain.node, drain.gpu_index, drain.username, drain.reason) =
      std::tuple("n1", 1, "root", "fan");

  Run imported = make_run(5, kMarchFirst + kDay, kMarchFirst + kDay + kHour, "");
  imported.source = "sacct";
  imported.gpu_alloc = allocation_from_tres("gres/gpu=2");
  const std::string url = new_index_url();
  store_records(url,
                {recipe_run(1, "ada", "FAILED", 0, 2, "n1:0,1"),
                 recipe_run(2, "bob", "NODE_FAIL", 2, 3, "n1:0,n2:1"),
                 recipe_run(2, "bob", "COMPLETED", 3, 4, "n1:0"),
                 recipe_run(3, "ada", "FAILED", 4, 5, "n1:0,1"),
                 recipe_run(4, "bob", "COMPLETED", 0, 6, "n3:0", "", 0.25),
                 to_record(elsewhere),
                 recipe_usage(1, "ada", 0, 0, 0, 1800, 1800),
                 recipe_usage(1, "ada", 0, 1, 90),
                 recipe_usage(1, "ada", 1, 0, {}),
                 recipe_usage(2, "bob", 0, 2, 50, 600),
                 recipe_usage(3, "ada", 0, 4, {}),
                 to_record(mark),
                 to_record(imported),
                 to_record(drain),
                 recipe_step("0", {0}, {}),
                 recipe_step("1", {0, 1}, {1}),
                 to_record(HealthEvent{"lab", {"n1", 1}, "GPU-b", kMarchFirst + 58, "xid", 79}),
                 to_record(Capacity{"lab", "n1", kMarchFirst, false, {{"a100", 2}}}),
                 to_record(Capacity{"lab", "n1", kMarchFirst + kDay, true, {{"a100", 2}}}),
                 to_record(Holder{"lab", {"n1", 0}, kMarchFirst, "held", "a100", {9}, {"cy"}}),
                 to_record(Holder{"lab", {"n1", 1}, kMarchFirst, "free", "a100", {}, {}}),
                 to_record(Holder{"lab", {"n9", 0}, kMarchFirst, "removed", "", {}, {}})});
  return url.substr(url.rfind('/') + 1);
}

// A command line that applies the program to the saved objects, as $all, or to its input.
std::string kibana_jq(const std::string& file, const std::string& program,
                      const char* options = "-n") {
  return fmt::format("jq -r {} -L {} --slurpfile all {} {}", options,
                     shell_quote(source_path("test/cluster")), shell_quote(file),
                     shell_quote("include \"kibana\"; " + program));
}

// The objects that `setup` writes for a store.
class KibanaObjects {
 public:
  explicit KibanaObjects(const std::string& job_index)
      : file_(scratch_.write(
            "objects",
            gpuidx(fmt::format("setup --kibana --store {}/{}", opensearch_url(), job_index)).out)) {
  }

  std::string jq(const std::string& program, const char* options = "-n") const {
    return kibana_jq(file_, program, options);
  }

  // With what someone has typed or clicked on the dashboard.
  Strings rows(const std::string& id, const std::string& typed = "*") const {
    const std::string object = fmt::format("($all[] | select(.id == \"{}\"))", id);
    const std::string request = fmt::format(
        R"(request($all; {{query_string: {{query: {}}}}}; {{gte: "2026-03-01", lt: "2026-03-02"}}))",
        json::quote(typed));
    return lines_of(output_of(fmt::format(
        "{} | curl -sSf -H 'Content-Type: application/json' -d @- {}/\"$({})\"/_search | {}",
        jq(object + " | " + request), opensearch_url(), jq(object + " | pattern($all).title"),
        jq("rows(" + object + ")", ""))));
  }

 private:
  Scratch scratch_;
  std::string file_;
};

Result run_recipe(const std::string& job_index, const std::string& line) {
  return run(fmt::format("cd {}; export GPUIDX_URL={} GPUIDX_INDEX={} GPUIDX_CLUSTER=lab; {}",
                         shell_quote(source_path("contrib/curl")), opensearch_url(), job_index,
                         line));
}

}  // namespace

Test(stored_kibana, has_the_structure_that_an_import_needs) {
  const std::string file = source_path("contrib/kibana/gpuidx.ndjson");
  require(read_file(file) == gpuidx("setup --kibana=all").out,
          "gpuidx setup --kibana=all writes " + file);
  require_equal(output_of(KibanaObjects("site-jobs").jq("$all | faults")), "");
  require_equal(output_of(kibana_jq(file, "$all | faults")), "");
  require_equal(
      lines_of(output_of(kibana_jq(
          file,
          R"($all | del(.[] | select(.id == "gpuidx-hours")) | .[0].attributes.extra = 1 | faults)"))),
      {"gpuidx-jobs has extra", "gpuidx-overview refers to no gpuidx-hours"});
}

Test(stored_kibana, every_panel_and_search_shows_the_known_history) {
  const std::map<std::string, Strings> expected{
      {"gpuidx-gpu-history",
       {"lab 3 ada train FAILED 0:0 2026-03-01T04:00:00",
        "lab 2 bob train COMPLETED 0:0 2026-03-01T03:00:00",
        "lab 2 bob train NODE_FAIL 0:0 2026-03-01T02:00:00",
        "lab 1 ada train FAILED 0:0 2026-03-01T00:00:00",
        "far 2 ada train FAILED 0:0 2026-03-01T00:00:00"}},
      {"gpuidx-job-gpus",
       {"lab n1 0 a100 1 FAILED 2026-03-01T00:00:00",
        "lab n1 1 a100 1 FAILED 2026-03-01T00:00:00"}},
      {"gpuidx-holders",
       {R"(lab n1 0 a100 held [9] ["cy"] 2026-03-01T00:00:00)",
        "lab n1 1 a100 free [] [] 2026-03-01T00:00:00"}},
      {"gpuidx-failed-steps",
       {R"(lab 1 1 ada ["n1_gpu0","n1_gpu1"] ["n1_gpu1"] 1:0 2026-03-01T00:00:59.250)"}},
      {"gpuidx-health", {"lab n1_gpu1 GPU-b xid 79 null null null"}},
      {"gpuidx-drains", {"lab n1 1 drain root fan"}},
      {"gpuidx-cards",
       {"lab n1_gpu0 4 18000", "lab n1_gpu1 2 10800", "lab n2_gpu1 1 3600", "lab n3_gpu0 1 5400",
        "far n1_gpu0 1 3600"}},
      {"gpuidx-failures", {"lab 0 n1 3", "lab 1 n1 2", "lab 1 n2 1", "far 0 n1 1"}},
      {"gpuidx-hours", {"ada a100 25200", "bob a100 10800", "bob untyped 5400"}},
      {"gpuidx-idle-users", {"ada 1800 5400", "bob 600 3600"}},
      {"gpuidx-idle-jobs", {"lab 1 ada 1800 5400", "lab 2 bob 600 3600"}},
  };
  const std::string job_index = store_recipe_history();
  const KibanaObjects objects(job_index);
  store_runs(opensearch_url() + "/" + job_index, {holder_run()});
  std::map<std::string, Strings> shown;
  for (const std::string& id : lines_of(output_of(
           objects.jq(R"($all[] | select(.type == "search" or .type == "visualization").id)"))))
    shown[id] = objects.rows(id);
  require_equal(shown.extract("gpuidx-finished-jobs").mapped().size(), 7);
  require_equal(shown.extract("gpuidx-job-list").mapped().size(), 6);
  require_equal(shown, expected);

  // A click on the heat map, and one in the list of cards.
  for (const char* card : {"node.keyword:n1 AND gpu_index:1", "gpu_id.keyword:n1_gpu1"}) {
    require_equal(objects.rows("gpuidx-job-list", card),
                  {"lab 3 ada FAILED 1772341200000 3600", "lab 1 ada FAILED 1772330400000 7200"});
    for (const char* id : {"gpuidx-failed-steps", "gpuidx-health", "gpuidx-drains"})
      require_equal(objects.rows(id, card), expected.at(id));
  }
  require_equal(objects.rows("gpuidx-failed-steps", "gpu_id.keyword:n2_gpu1"), {});
  require_equal(objects.rows("gpuidx-cards", "jobid:3"),
                {"lab n1_gpu0 1 3600", "lab n1_gpu1 1 3600"});
}

// Dashboards takes an index pattern's fields on trust.
Test(stored_kibana, the_patterns_list_every_stored_field_with_its_type) {
  const std::string job_index = store_recipe_history();
  const std::string store = opensearch_url() + "/" + job_index;
  output_of(fmt::format("{} | {} import --store {} -", source_path("test/data/manual-history"),
                        stage_path("bin/gpuidx"), store));
  const KibanaObjects objects(job_index);
  for (const std::string& title : lines_of(output_of(
           objects.jq(R"($all[] | select(.type == "index-pattern").attributes.title)")))) {
    const std::string listed = fmt::format(
        R"(($all[].attributes | select(.title == "{}").fields | fromjson) as $listed | )", title);
    const std::string fetch = fmt::format(
        "curl -sSf '{0}/{1}/_search?size=10000&q=job_index:{2}+_index:{2}' "
        "'{0}/{1}/_field_caps?fields=*' | ",
        opensearch_url(), title, job_index);
    require_equal(output_of(fetch + objects.jq(listed + "wrongly_listed($listed)", "-s")), "");
  }
}

// The rows of the manual's table, with names that a server would cut into words.
Test(stored_kibana, what_the_manual_says_to_type_is_exact) {
  const std::string store = new_index_url();
  const std::string job_index = store.substr(store.rfind('/') + 1);
  require_equal(gpuidx("setup --store " + store).status, 0);
  std::vector<Run> runs = {
      make_run(812, kMarchFirst, kMarchFirst + kHour, "idun-04-07:2"),
      make_run(2, kMarchFirst, kMarchFirst + kHour, "idun-04-07:0,idun-04-08:2"),
      make_run(3, kMarchFirst, kMarchFirst + kHour, "idun-07-04:2"),
      make_run(4, kMarchFirst, kMarchFirst + kHour, "big-idun-04-07:2")};
  runs[0].state = runs[2].state = State::kFailed;
  runs[2].username = "ada-b";
  runs[2].carried.push_back({"comment", R"("keep off idun-04-09")"});
  store_runs(store, runs);
  const std::map<std::string, std::string> expected = {{"idun-04-07_gpu2", "812"},
                                                       {"gpu_ids:idun-04-07_gpu2", "812"},
                                                       {"gpu_nodes:idun-04-07", "2 812"},
                                                       {"username:ada AND state:FAILED", "812"},
                                                       {"node:idun-04-07 AND gpu_index:2", "812"},
                                                       {"jobid:812", "812"}};
  const auto jobs_found = [&](const std::string& query, bool is_of_gpus) {
    return output_of(fmt::format(
        R"(curl -sSfG '{}/{}/_search' --data-urlencode {} | jq -r '[.hits.hits[]._source.jobid] | sort | join(" ")')",
        opensearch_url(), is_of_gpus ? "gpuidx-gpus-*" : job_index,
        shell_quote(is_of_gpus ? fmt::format("q=job_index:{} AND {}", job_index, query)
                               : "q=" + query)));
  };
  std::map<std::string, std::string> found;
  for (const std::string& row :
       lines_of(output_of("grep -P '^\\| (jobs|GPUs) \\| `' " + source_path("doc/kibana.md")))) {
    const std::string query(split(row, '`').at(1));
    found[query] = jobs_found(query, starts_with(row, "| GPUs"));
  }
  require_equal(found, expected);
  require_equal(jobs_found("nodes:idun-04-07", false), "812");
}

Test(stored_curl, every_recipe_answers_as_its_readme_calls_it) {
  const std::map<std::string, Strings> expected{
      {"job-gpus",
       {"2026-03-01T02:00:00 NODE_FAIL n1_gpu0,n2_gpu1", "2026-03-01T03:00:00 COMPLETED n1_gpu0"}},
      {"gpu-history",
       {"2026-03-01T05:00:00 3 ada FAILED", "2026-03-01T04:00:00 2 bob COMPLETED",
        "2026-03-01T03:00:00 2 bob NODE_FAIL", "2026-03-01T02:00:00 1 ada FAILED"}},
      {"who-now", {"n1_gpu0 held 9 cy 2026-03-01T00:00:00", "n1_gpu1 free   2026-03-01T00:00:00"}},
      {"who-then", {"n1_gpu0 1 ada", "n1_gpu1 1 ada"}},
      {"common-gpus", {"n1_gpu0 3", "n1_gpu1 2"}},
      {"gpu-seconds", {"ada a100 14400", "bob a100 10800", "bob untyped 3600"}},
      {"node-capacity", {"2026-03-01T00:00:00 up 2", "2026-03-02T00:00:00 down 2"}},
      {"gpu-failures", {"n1_gpu0 3 4 2", "n1_gpu1 2 2 1", "n2_gpu1 1 1 1"}},
      {"job-steps", {"0 n1 n1_gpu0 0:0 ", "1 n1 n1_gpu0,n1_gpu1 1:0 n1_gpu1"}},
      {"gpu-health", {"2026-03-01T00:00:58 n1_gpu1 GPU-b xid 79"}},
      {"job-usage", {"n1_gpu0 60 95 2000", "n1_gpu1 unmeasured unmeasured unmeasured"}},
      {"idle-jobs", {"1 1800 5400", "2 600 3600"}},
      {"delivery", {"2026-03-01T00:00:00 7 0 1"}},
      {"stored-jobs", {"1", "2"}},
  };
  const std::string job_index = store_recipe_history();
  const std::string readme = shell_quote(source_path("contrib/curl/README.md"));
  std::map<std::string, Strings> answers;
  for (const std::string& name : list_directory(source_path("contrib/curl"))) {
    if (contains(name, '.')) continue;
    const std::string line = output_of(fmt::format("grep -o '\\./{}[^`]*' {}", name, readme));
    const Result result = run_recipe(job_index, line + " | tr '\\t' ' '");
    require_equal(result.err, "");
    answers[name] = lines_of(result.out);
  }
  require_equal(answers, expected);

  const std::string one_line = output_of("grep '^    curl' " + readme);
  require_equal(run_recipe(job_index, one_line + " | jq -c '[.hits.hits[]._source.jobid]'").out,
                "[2,1,2,2,3]\n");
  require_equal(run_recipe(job_index, "./gpu-history 'n1\"}' 2026-03-01").status, 0);
  require_contains(run_recipe(job_index, "./job-gpus 5").out, "COMPLETED\tunknown");
  require_contains(run_recipe(job_index, "./who-then n1").err, "usage: who-then NODE TIME");
  require(run_recipe("no-such-index", "./job-gpus 2").status != 0, "a missing index is no answer");
}

}  // namespace gpuidx::test
