// Moving from the stock jobcomp/elasticsearch, which these tests really run.

#include "support/check.h"
#include "support/delivered.h"

namespace gpuidx::test {
namespace {

// Every kind of job once. Returns how many runs that makes.
size_t run_the_same_jobs(const Cluster& cluster) {
  const std::string first = cluster.submit("-J plain -G1 -t 10 --wckey=k -A physics");
  cluster.submit("-J fails -N2 -n4 -c2 --ntasks-per-node=2 -e /dev/null -d afterany:" + first,
                 "exit 3");
  cluster.submit("-J killed -x n2", "kill -9 $$");
  cluster.submit("-J array --array=7 --gres=gpu:2");
  cluster.output_of("scancel " + cluster.submit("-J held -H"));
  cluster.wait_until_no_jobs();
  return 5;
}

}  // namespace

Test(switch_over, the_same_jobs_give_the_same_stock_fields) {
  // Times differ between two runs of a cluster, so they are compared by their type and shape.
  const std::string shaped = R"jq(
      sort_by(.jobid)[] | .job_name as $job | to_entries[] | select(.value != null and .value != "")
      | if .key | test("^@(submit|eligible|start|end)$") then .value |= gsub("[0-9]"; "0")
        elif .key | test("^(@queue_wait|elapsed|cpu_hours|.*sluid)$") then .value |= type
        else . end
      | "\($job) \(.key)=\(.value | tojson)")jq";
  std::map<std::string, Strings> fields;
  for (const std::string plugin : {"elasticsearch", "gpuidx"}) {
    const Cluster cluster;
    const std::string index = new_index_url();
    for (const char* node : {"n1", "n2"}) cluster.add_gpu_node(node, 2, "a100");
    cluster.set("JobCompType", "jobcomp/" + plugin);
    cluster.set("JobCompLoc", index + "/_doc");
    cluster.set("JobCompParams", "send_script");
    // One job at a time and from the first node, so that both clusters place them alike.
    cluster.append("slurm.conf", "PartitionName=one Nodes=ALL Default=YES OverSubscribe=EXCLUSIVE");
    cluster.output_of("sed -i '/^PartitionName=main/d' $SLURM_CONF");
    cluster.up();
    const size_t runs = run_the_same_jobs(cluster);
    wait_until("all are stored",
               [&] { return query_jobs(index, "length") == std::to_string(runs); });
    for (std::string line : lines_of(query_jobs(index, shaped))) {
      if (const size_t at = line.find(cluster.path()); at != std::string::npos)
        line.erase(at, cluster.path().size());
      if (line.find(" nodes=\"n1\"") != std::string::npos ||
          line.find(" nodes=\"n2\"") != std::string::npos)
        line[line.size() - 2] = '?';
      fields[plugin].push_back(line);
    }
    // Within one record, the times must add up as the stock plugin's do.
    require_equal(
        query_jobs(index,
                   R"(def t: . + "Z" | fromdate; map(select((.nodes // "") != "" and ."@eligible") |
        .elapsed == (."@end" | t) - (."@start" | t) and ."@queue_wait" == (."@start" | t) - (."@eligible" | t)
        and ((.cpu_hours * 3600 - .elapsed * .total_cpus) | fabs) < 0.01) | unique)"),
        "[true]");
  }
  require(fields["elasticsearch"].size() > 120, "too few stock fields were found");
  for (const std::string& field : fields["elasticsearch"]) {
    require(contains(fields["gpuidx"], field),
            field + " is not among:\n" + join(fields["gpuidx"], "\n"));
  }
}

Test(switch_over, one_changed_line_keeps_the_index_and_delivers_the_waiting_records_once) {
  const Cluster cluster;
  const std::string index = new_index_url();
  cluster.add_gpu_node("n1", 2, "a100");
  cluster.set("JobCompLoc", index + "/_doc");
  // An index as the stock plugin leaves it: mapped dynamically, with ids of the server's choosing.
  output_of(fmt::format(
      R"(sed 's/^/{{"index":{{}}}}\n/' {} | curl -sf -H 'Content-Type: application/x-ndjson' --data-binary @- {}/_bulk)",
      source_path("test/data/stock-22.05.ndjson"), index));
  const std::string before = query_jobs(index, "length");
  cluster.output_of("cp " + source_path("test/data/elasticsearch_state-22.05") +
                    " ../state/elasticsearch_state");
  cluster.set("FirstJobId", "100");
  cluster.up();
  const std::string job = cluster.submit("-J fresh -G2");
  cluster.wait_until_no_jobs();
  cluster.wait_until_delivered();
  cluster.act("stop slurmctld");
  cluster.act("start slurmctld");
  cluster.wait_until_delivered();

  require_equal(query_jobs(index, "length"), std::to_string(std::stoi(before) + 4));
  require_equal(query_jobs(index, "map(select(.source == \"stock\") | .job_name) | sort"),
                R"(["backlog1","backlog2","backlog3"])");
  require_equal(cluster.output_of("ls ../state | grep elastic"), "elasticsearch_state.imported");
  const auto count = [&](const std::string& query) {
    return output_of(fmt::format("curl -sf '{}/_count?q={}' | jq .count", index, query));
  };
  require_equal(count("job_name:(plain+OR+fresh)+AND+state.keyword:COMPLETED"), "2");
  require_equal(count("gpu_ids.keyword:n1_gpu1"), "1");
  require_equal(cluster.output_of("gpuidx jobs -nP -o JobID,JobName -j 1,10," + job + " | sort"),
                "100|fresh\n10|backlog1\n1|plain");
}

}  // namespace gpuidx::test
