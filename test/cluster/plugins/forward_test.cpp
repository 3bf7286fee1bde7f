// The site's present plugin, really run behind ours.

#include "support/check.h"
#include "support/delivered.h"

namespace gpuidx::test {
namespace {

struct OtherPlugin {
  std::string name;
  std::string location;
  std::string shows;  // prints a line for each job that it has written, with the job's name in it
};

void restart_with(const Cluster& cluster, const std::string& type, const std::string& parameters) {
  cluster.set("JobCompType", type);
  cluster.set("JobCompParams", parameters);
  cluster.restart_when_idle();
}

// What it writes of two jobs, without what differs from one time to the next.
std::string written_of(const Cluster& cluster, const OtherPlugin& other, const std::string& tag) {
  cluster.submit("-G1 -J good" + tag);
  cluster.submit("-G2 -t 9 -J bad" + tag, "exit 3");
  cluster.wait_until_no_jobs();
  std::string lines;
  wait_until(other.name + " has written both jobs", [&] {
    lines =
        cluster
            .run(fmt::format(
                R"({} | grep -e {} | sed -E 's/{}//g; s/[0-9]{{2,}}|(JobId=)[0-9]/\1/g' | sort)",
                other.shows, tag, tag))
            .out;
    return lines_of(lines).size() == 2;
  });
  return lines;
}

void check_forwarding(const Cluster& cluster, const OtherPlugin& other) {
  const std::string type = "jobcomp/" + other.name;
  cluster.set("JobCompLoc", other.location);
  restart_with(cluster, type, "");
  const std::string alone = written_of(cluster, other, "-alone-" + other.name);
  restart_with(cluster, "jobcomp/gpuidx", "forward=" + type + ",store=" + cluster.path("store"));
  require_contains(cluster.output_of("gpuidx check"), type + " will run too");
  require_equal(written_of(cluster, other, "-behind-" + other.name), alone);
  cluster.wait_until_delivered();
  require_equal(
      cluster.output_of("gpuidx jobs -S now-1hour -nP -o JobName,State | grep -e -" + other.name),
      fmt::format("good-behind-{0}|COMPLETED\nbad-behind-{0}|FAILED", other.name));
  require_contains(cluster.output_of("gpuidx status"), type);
}

}  // namespace

Test(forward, filetxt_script_and_lua_write_what_they_write_alone) {
  const Cluster cluster;
  cluster.add_gpu_node("n1", 4, "a100");
  cluster.up();
  check_forwarding(cluster, {"filetxt", cluster.path("jobs.log"), "cat ../jobs.log"});
  require_equal(cluster.output_of("sacct -c -nP -S now-1hour -o JobName | sort | xargs"),
                "bad-alone-filetxt bad-behind-filetxt good-alone-filetxt good-behind-filetxt");

  cluster.append("on-end", "#!/bin/sh\necho $JOBNAME $JOBSTATE $EXITCODE $NODES $LIMIT >>" +
                               cluster.path("script.log"));
  cluster.output_of("chmod +x ../on-end");
  check_forwarding(cluster, {"script", cluster.path("on-end"), "cat ../script.log"});

  cluster.append("jobcomp.lua", fmt::format(R"(function slurm_jobcomp_log_record(job)
      local log = io.open("{}", "a")
      log:write(job.name, " ", job.exit_code, " ", job.partition, "\n")
      log:close()
      return slurm.SUCCESS
    end)",
                                            cluster.path("lua.log")));
  check_forwarding(cluster, {"lua", "", "cat ../lua.log"});
}

Test(forward, mysql_and_elasticsearch_write_what_they_write_alone) {
  const Cluster cluster;
  cluster.add_gpu_node("n1", 4, "a100");
  cluster.act("accounting");
  cluster.set("JobCompHost", "127.0.0.1");
  cluster.set("JobCompUser", "root");
  cluster.set("JobCompPort", cluster.output_of("sed -n s/^StoragePort=//p ../slurmdbd.conf"));
  cluster.up();
  check_forwarding(cluster,
                   {"mysql", "", "sacct -c -nP -S now-1hour -o JobName,State,NodeList,Partition"});

  const std::string index = new_index_url();
  check_forwarding(
      cluster,
      {"elasticsearch", index + "/_doc",
       "curl -s " + index +
           "/_search | jq -c '.hits.hits[]?._source | [.job_name, .state, .tres_alloc, keys]'"});
}

Test(plugin_forward, neither_side_costs_the_other_its_record) {
  const Cluster cluster;
  cluster.add_gpu_node("n1", 2, "a100");
  cluster.set("JobCompLoc", cluster.path("logs/jobs.log"));
  cluster.set("JobCompParams", "forward=jobcomp/filetxt");
  require_contains(cluster.run("gpuidx check").err, "for jobcomp/filetxt");
  cluster.up();
  const std::string first = cluster.submit("-G1");
  cluster.wait_until_no_jobs();
  wait_until("status tells of the other plugin", [&] {
    const Result status = cluster.run("gpuidx status");
    return status.status == 1 && status.out.find("jobs.log") != std::string::npos;
  });
  wait_until("our record is stored",
             [&] { return cluster.run("gpuidx jobs -nP -o IDX -j " + first).out == "0\n"; });

  cluster.output_of("mkdir ../logs; touch ../not-a-directory");
  restart_with(cluster, "jobcomp/gpuidx",
               "forward=filetxt,store=" + cluster.path("not-a-directory/store"));
  const std::string second = cluster.submit("-G1");
  cluster.wait_until_no_jobs();
  require_contains(cluster.output_of("cat ../logs/jobs.log"), "JobId=" + second + " ");

  restart_with(cluster, "jobcomp/gpuidx", "forward=jobcomp/absent");
  cluster.set("JobCompLoc", "");
  require_contains(cluster.run("gpuidx check").err, "forward names jobcomp/absent");
  const std::string third = cluster.submit("-G1");
  wait_until("the waiting record and the new one are stored", [&] {
    return cluster.run(fmt::format("gpuidx jobs -nP -o State -j {},{}", second, third)).out ==
           "COMPLETED\nCOMPLETED\n";
  });
}

}  // namespace gpuidx::test
