#include "record/run_json.h"

#include <map>
#include <set>

#include "base/file.h"
#include "record/erasure.h"
#include "store/directory/run_codec.h"
#include "support/check.h"
#include "support/runs.h"
#include "support/shell.h"

namespace gpuidx::test {
namespace {

Run read_run(const std::string& text) { return run_from_json(json::parse(text), "lab"); }

std::string with_members(const std::string& members) {
  return R"({"gpuidx_format":1,"jobid":812,"state":"FAILED","nodes":"n1",)"
         R"("@start":"2026-03-01T00:00:00","@end":"2026-03-01T01:00:00",)" +
         members + "}";
}

std::string member(const std::string& record, const char* key) {
  const json::Document document = json::parse(record);
  const json::Value* value = json::find(document, key);
  return value != nullptr ? json::serialize(*value) : "absent";
}

}  // namespace

Test(run_json, derived_fields_are_filled_in_and_never_trusted) {
  const std::string record = run_to_json(read_run(with_members(
      R"("gpu_count":99,"site":{"a":[1]},"gpu_alloc":[{"node":"n1","gres":"gpu","type":"a100","idx":"0,2-3"}])")));
  require_equal(member(record, "gpu_ids"), R"(["n1_gpu0","n1_gpu2","n1_gpu3"])");
  require_equal(member(record, "gpu_nodes"), R"(["n1"])");
  require_equal(member(record, "gpu_types"), R"(["a100"])");
  require_equal(member(record, "gpu_count"), "3");
  require_equal(member(record, "gpu_tres"), R"("gres/gpu=3,gres/gpu:a100=3")");
  require_equal(member(record, "gpu_seconds"), "10800.0");
  require_equal(member(record, "site"), R"({"a":[1]})");
  require_equal(run_to_json(read_run(record)), record);
}

Test(run_json, every_field_comes_back_from_json_and_the_index_and_only_the_personal_are_forgotten) {
  const json::Document given =
      json::parse(R"({"gpuidx_format":1,"jobid":1,"run_id":"a","source":"sacct",
      "cluster":"b","job_name":"c","username":"d","groupname":"e","account":"f","partition":"g","qos":"h",
      "reservation_name":"i","state":"FAILED","exit_code":"1:0","failed_node":"j","incomplete":"k",
      "array_job_id":2,"array_task_id":0,"restart_cnt":3,"user_id":4294967295,"group_id":5,"total_nodes":6,
      "total_cpus":7,"het_job_id":8,"het_job_offset":9,"batch":false,"nodes":"n1","suspended_seconds":10,
      "@submit":"2026-03-01T00:00:01","@start":"2026-03-01T00:00:02","@end":"2026-03-01T00:01:00",
      "@suspended_until":"2026-03-01T00:00:30"})");
  const Run run = run_from_json(given);
  require_equal(run.carried.size(), 0);
  std::string dictionary;
  std::string rows;
  directory::RunEncoder().add(run, dictionary, rows);
  Run decoded;
  directory::RunDecoder(dictionary, rows).read(0, decoded);
  require_equal(decoded.wait, 1);
  for (const auto& each : given.GetObject()) {
    require_equal(member(run_to_json(decoded), each.name.GetString()), json::serialize(each.value));
  }
  const json::Document erased = json::parse(Erasure{"forgotten-1", {"d"}, {}}.of(given).value());
  Strings lost;
  for (const auto& each : given.GetObject()) {
    if (!erased.HasMember(each.name) || erased[each.name] != each.value)
      lost.emplace_back(each.name.GetString());
  }
  require_equal(lost,
                {"job_name", "username", "groupname", "reservation_name", "user_id", "group_id"});
}

Test(run_json, shares_are_weighted_and_unknown_is_not_none) {
  const std::string shared = run_to_json(read_run(
      with_members(R"("gpu_alloc":[{"node":"n1","gres":"shard","idx":"1","share":0.25}])")));
  require_equal(member(shared, "gpu_seconds"), "900.0");
  require_equal(member(run_to_json(read_run(with_members(R"("gpu_alloc":[])"))), "gpu_count"), "0");
  const std::string unknown = run_to_json(read_run(with_members(R"("run_id":"given")")));
  require_equal(member(unknown, "gpu_count"), "absent");
  require_equal(member(unknown, "run_id"), R"("given")");
}

Test(run_json, a_bad_record_names_its_fault) {
  require_error([] { read_run("[]"); }, "must be a JSON object");
  require_error([] { read_run("{}"); }, "\"jobid\" is missing");
  require_error([] { read_run(R"({"gpuidx_format":2})"); }, "has format 2");
  require_error([] { read_run(with_members(R"("gpu_alloc":[{"idx":"0"}])")); }, "no \"node\"");
  require_error([] { read_run(with_members(R"("gpu_alloc":[{"node":"n","idx":"0","share":2}])")); },
                "from 0 to 1");
}

Test(run_json, stock_documents_are_corrected) {
  for (const char* release : {"22.05", "24.11"}) {
    std::map<std::string, std::vector<Run>> by_name;
    for (const std::string& line :
         lines_of(*read_file(source_path(fmt::format("test/data/stock-{}.ndjson", release))))) {
      const Run run = read_run(line);
      by_name[run.job_name].push_back(run);
    }
    require_equal(by_name["requeued"].at(0).state.name(), "REQUEUED");
    require(by_name["requeued"][0].run_id != by_name["requeued"].at(1).run_id, "two runs, one id");
    // Shrunk after 4 s of 10, where the stock plugin says 600 and 10.
    require_equal(by_name["shrunk"].at(0).elapsed(), 4);
    require_equal(by_name["shrunk"].at(1).elapsed(), 6);
    require(!by_name["plain"].at(0).gpu_alloc, "its GPUs are unknown");
    require_equal(by_name["plain"][0].source, "stock");
  }
}

Test(run_id, is_stable_across_releases_and_at_any_moment_of_the_run) {
  Run run = make_run(812, 1000, 2000, "n1:0");
  require_equal(run.run_id, "lab_812_s1000");
  run.state = State::kRunning;
  run.end = 1000;
  run.submit = 7;
  run.restart_cnt = 3;
  require_equal(make_run_id(run), "lab_812_s1000");
}

Test(run_id, runs_within_one_second_do_not_collide) {
  struct Piece {
    const char* state;
    Time start, end;
    uint32_t nodes;
  };
  // Requeued at once, started again, shrunk three times, requeued, and cancelled while pending.
  const Piece life[] = {{"REQUEUED", 10, 10, 5}, {"RESIZING", 10, 10, 5}, {"RESIZING", 10, 20, 4},
                        {"RESIZING", 20, 20, 3}, {"REQUEUED", 20, 30, 2}, {"CANCELLED", 30, 30, 0}};
  std::set<std::string> ids;
  for (const Piece& piece : life) {
    Run run = make_run(1, piece.start, piece.end, "");
    run.state = RunState(piece.state);
    run.total_nodes = piece.nodes;
    if (piece.nodes == 0) run.nodes.clear();
    ids.insert(make_run_id(run));
  }
  require_equal(ids.size(), std::size(life));
}

}  // namespace gpuidx::test
