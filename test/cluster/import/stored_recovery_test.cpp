// What imported runs can still tell: indices from elsewhere, and their nodes.

#include "support/check.h"
#include "support/cluster.h"

namespace gpuidx::test {
namespace {

constexpr const char* kHeader = "JobID|User|State|Start|End|NodeList|AllocTRES|AdminComment\n";

// In the first hour of March, or in a later one.
std::string sacct_line(int job, const std::string& state, const std::string& nodes, int gpus,
                       const std::string& comment = "", int hour = 0) {
  return fmt::format(
      "{0}|ada|{1}|2026-03-01T0{5}:00:00|2026-03-01T0{5}:59:00|{2}|gres/gpu={3},gres/"
      "gpu:a100={3}|{4}\n",
      job, state, nodes, gpus, comment, hour);
}

std::string usage_line(int job, const std::string& gpu, int hour = 0) {
  return fmt::format(
      R"({{"kind":"usage","jobid":{0},"gpu_id":"{1}","@start":"2026-03-01T0{2}:00:01","@end":"2026-03-01T0{2}:59:01"}})"
      "\n",
      job, gpu, hour);
}

void for_each_store(
    const std::function<void(const Scratch&, const std::function<Result(std::string)>&)>& check) {
  const Scratch scratch;
  for (const std::string& store : {scratch.path("store"), new_index_url()}) {
    check(scratch, [&](const std::string& arguments) {
      return gpuidx("--store " + store + " " + arguments);
    });
  }
}

}  // namespace

Test(stored_recovery, indices_are_taken_only_where_they_account_for_the_whole_run) {
  for_each_store([](const Scratch& scratch, const auto& ask) {
    const std::string usage = usage_line(6, "n1_gpu1") + usage_line(6, "n1_gpu3") +
                              usage_line(7, "n1_gpu0") + usage_line(8, "n1_gpu2", 5);
    const std::string rows =
        kHeader + sacct_line(1, "COMPLETED", "n[1-2]", 3, "note gpus=n1:0,2,n2:1") +
        sacct_line(2, "COMPLETED", "n1", 2, "gpus=n1:0") +
        sacct_line(3, "COMPLETED", "n1", 1, "gpus=n9:0") +
        sacct_line(4, "COMPLETED", "n1", 1, "gpus=n1:0+") +
        sacct_line(5, "REQUEUED", "n1", 1, "gpus=n1:2") +
        sacct_line(5, "COMPLETED", "n1", 1, "gpus=n1:2", 2) + sacct_line(6, "FAILED", "n1", 2) +
        sacct_line(7, "FAILED", "n1", 2) + sacct_line(8, "FAILED", "n1", 1);
    require_equal(ask("import -M lab " + scratch.write("usage", usage)).status, 0);
    require_equal(ask("import -M lab " + scratch.write("rows", rows)).status, 0);
    require_equal(
        ask(R"jq(jobs -S 2026-03-01 --json | jq -r '.[] | "\(.jobid) \(.gpu_count) \(.gpu_types) \(.gpu_ids // [] | join(","))"')jq")
            .out,
        "1 3 [\"a100\"] n1_gpu0,n1_gpu2,n2_gpu1\n2 2 [\"a100\"] \n3 1 [\"a100\"] \n4 1 [\"a100\"] "
        "\n"
        "5 1 [\"a100\"] n1_gpu2\n5 1 [\"a100\"] \n6 2 [\"a100\"] n1_gpu1,n1_gpu3\n7 2 [\"a100\"] "
        "\n8 1 [\"a100\"] \n");
    require_lacks(ask("export").out, "note");
    require_contains(ask("import -M lab " + scratch.path("rows")).out, "runs written: 0\n");
  });
}

Test(stored_recovery, jobstats_stays_by_minor_number) {
  const std::string word =
      "JS1:" +
      output_of(
          R"(echo '{"nodes":{"n1":{"gpu_utilization":{"3":71.5},"gpu_used_memory":{"3":2147483648}}},"gpus":1}' | gzip | base64 -w0)");
  for_each_store([&](const Scratch& scratch, const auto& ask) {
    const Result imported =
        ask("import -M lab " +
            scratch.write("rows", kHeader + sacct_line(1, "COMPLETED", "n1", 1, word) +
                                      sacct_line(2, "COMPLETED", "n1", 1, "JS1:Short") +
                                      sacct_line(3, "COMPLETED", "n1", 1, word.substr(0, 40))));
    require_contains(imported.err, "rows:4: Jobstats' comment is left out");
    require_equal(
        ask("jobs -S 2026-03-01 --json | jq -c 'map([.gpu_ids // [], .jobstats])'").out,
        R"([[[],[{"node":"n1","device_minor":3,"util_mean":71.5,"mem_max_bytes":2147483648}]],[[],null],[[],null]])"
        "\n");
    require_contains(ask("usage -j 1").out,
                     "n1 /dev/nvidia3 (not IDX): mean 72%, memory peak 2.0G");
  });
}

Test(stored_recovery, common_and_report_go_by_node_where_that_is_certain) {
  for_each_store([](const Scratch& scratch, const auto& ask) {
    ask("import -M lab " +
        scratch.write("rows", kHeader + sacct_line(1, "FAILED", "n1", 3) +
                                  sacct_line(2, "FAILED", "n[1-2]", 2) +
                                  sacct_line(3, "FAILED", "n[2-3]", 5) +
                                  sacct_line(4, "FAILED", "n1", 1, "gpus=n1:3")));
    require_equal(ask("common -j 1,2,3,4 -nP -o GPU,JobIDs").out, "n1:?|1,2,4\nn2:?|2,3\n");
    require_equal(ask("report -S 2026-03-01 -E 2026-03-02 --by node -t minutes -nP -o "
                      "Node,Allocated | LC_ALL=C sort")
                      .out,
                  "n1|295\nn2|59\n|295\n");
  });
}

}  // namespace gpuidx::test
