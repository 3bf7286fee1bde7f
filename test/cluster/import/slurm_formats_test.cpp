// What Slurm's own programs write must be read as the jobs really were.

#include "support/check.h"
#include "support/cluster.h"

namespace gpuidx::test {
namespace {

std::string runs_in(const Cluster& cluster, const std::string& store, const std::string& fields) {
  return cluster.output_of(fmt::format(
      "gpuidx jobs -S now-2days --json {} | jq -c 'sort_by(.jobid)[] | [{}]'", store, fields));
}

// Into a store of its own, whose option is returned.
std::string imported_from(const Cluster& cluster, const std::string& name,
                          const std::string& command) {
  cluster.output_of(fmt::format("({1}) | gpuidx import --store ./{0} -", name, command));
  return "--store ./" + name;
}

// The rest of its own row, a row for another user, and the start of a third.
std::string forging_name() {
  const Time end = now();
  return fmt::format(
      "x|bo|FAILED|{0}|{1}|gres/gpu=1\n900|y|bo|FAILED|{0}|{1}|gres/gpu=64\n"
      "JobID|JobName|User|State|Start|End|AllocTRES\n901|z",
      end - kDay, end);
}

}  // namespace

Test(slurm_formats, sacct_and_scontrol_agree_with_the_plugin_whatever_a_job_is_called) {
  const Cluster cluster;
  for (const char* node : {"n1", "n2"}) cluster.add_gpu_node(node, 4, "a100");
  cluster.set("AccountingStorageTRES", "gres/gpu,gres/gpu:a100");
  cluster.act("accounting");
  cluster.up();
  const std::string first = cluster.start_job("-w n1 -G1 -J 'two words'");
  const std::string wide = cluster.start_job("-N2 --gpus-per-node=2");
  cluster.output_of("scontrol -d show job >running; scontrol -do show job >one-line");
  cluster.output_of("squeue --json >running.json");
  cluster.output_of("scancel " + cluster.submit("-G4 -w n1"));
  cluster.release(first);
  cluster.release(wide);
  cluster.submit("--array=4-5", "exit 3");
  cluster.wait_until_no_jobs();
  cluster.output_of("scontrol -d show job >ended; squeue -t all --json >ended.json");
  const std::string forger = cluster.submit("-G1 -J " + shell_quote(forging_name()));
  cluster.wait_until_no_jobs();
  cluster.wait_until_delivered();
  const std::string sacct = "sacct -aD -S now-1hour ";
  wait_until("accounting has the start and end of every run", [&] {
    const std::string rows = cluster.output_of(sacct + "-XnP -o End");
    return lines_of(rows).size() == 6 && rows.find("Unknown") == rows.npos;
  });

  const std::string facts = ".run_id, .array_task_id, .username, .state, .nodes, .gpu_seconds";
  const std::string named = facts + ", .job_name";
  const std::string recipe =
      output_of("sed -n '/^    SLURM_TIME_FORMAT=%s sacct/,/gpuidx import/p' " +
                source_path("doc/reference/import.md") + " | sed 's/^ *//'");
  const Result safe = cluster.run("export GPUIDX_STORE=./recipe; " + recipe);
  require_equal(safe.err, "");
  require_equal(runs_in(cluster, "--store ./recipe", named), runs_in(cluster, "", named));
  require_equal(runs_in(cluster, imported_from(cluster, "json", sacct + "--json"), named),
                runs_in(cluster, "", named));

  // The name does forge a row where it can, and import says that it could have.
  const Result plain = cluster.run(
      sacct +
      "-XP -o JobID,JobName,User,State,Start,End,AllocTRES | gpuidx import --store ./plain -");
  require_contains(runs_in(cluster, "--store ./plain", ".username, .gpu_count"), R"(["bo",64])");
  require_contains(plain.err, "a job can forge rows");

  const std::string aligned =
      sacct + "-o JobID,JobIDRaw,User%30,State,Submit,Start,End,NodeList,AllocTRES%90";
  require_equal(runs_in(cluster, imported_from(cluster, "aligned", aligned), facts),
                runs_in(cluster, "", facts));

  const std::string indexed = named + ", .gpu_ids";
  const std::string before_forger =
      runs_in(cluster, fmt::format("-j $(seq -s, {})", std::stoi(forger) - 1), indexed);
  require_contains(before_forger, R"("n1_gpu1","n1_gpu2","n2_gpu0","n2_gpu1")");
  require_equal(runs_in(cluster, imported_from(cluster, "dumps", "cat running ended"), indexed),
                before_forger);
  require_equal(
      runs_in(cluster, imported_from(cluster, "squeue", "cat running.json ended.json"), indexed),
      before_forger);
  imported_from(cluster, "recipe", "cat one-line");
  require_equal(runs_in(cluster, "--store ./recipe -j " + wide, indexed),
                runs_in(cluster, "-j " + wide, indexed));
}

Test(slurm_formats, the_log_of_filetxt_has_every_run) {
  const Cluster cluster;
  cluster.add_gpu_node("n1", 4, "a100");
  cluster.set("AccountingStorageTRES", "gres/gpu");
  cluster.set("JobCompType", "jobcomp/filetxt");
  cluster.set("JobCompLoc", cluster.path("jobs.log"));
  cluster.act("accounting");
  cluster.up();
  const std::string requeued = cluster.start_job("-G3 -J 'a JobState=TIMEOUT'");
  cluster.output_of("sleep 1; scontrol requeue " + requeued);
  cluster.restart_requeued(requeued);
  cluster.release(requeued);
  cluster.submit("-G1 -J b --array=7", "exit 3");
  cluster.output_of("scancel " + cluster.submit("-G1 -J c --begin=now+1hour"));
  cluster.wait_until_no_jobs();
  require_equal(runs_in(cluster, imported_from(cluster, "log", "cat " + cluster.path("jobs.log")),
                        ".job_name, .array_task_id, .state, .nodes, .gpu_count"),
                R"(["a JobState=TIMEOUT",null,"REQUEUED","n1",3]
["a JobState=TIMEOUT",null,"COMPLETED","n1",3]
["b",7,"FAILED","n1",1]
["c",null,"CANCELLED","",0])");
}

}  // namespace gpuidx::test
