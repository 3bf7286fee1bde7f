// What users and administrators can get wrong.

#include "support/check.h"
#include "support/delivered.h"

namespace gpuidx::test {
namespace {

Strings own_errors(const Cluster& cluster) {
  return lines_of(cluster.output_of("grep 'error: jobcomp/gpuidx' ../log/slurmctld.log || true"));
}

std::string cancel_a_held_job(const Cluster& cluster) {
  std::string job = cluster.submit("-H");
  cluster.output_of("scancel " + job);
  return job;
}

}  // namespace

Test(plugin_input, any_bytes_give_one_valid_record_and_no_control_codes) {
  const Cluster cluster;
  const std::string index = new_index_url();
  cluster.set("JobCompLoc", index);
  cluster.set("JobCompParams", "send_script,Send_Comment");
  cluster.add_gpu_node("n1", 1);
  cluster.up();
  wait_until("the empty store answers",
             [&] { return cluster.run("gpuidx jobs --json").out == "[]\n"; });
  // A first name that looks like a date must not decide the field's type.
  const std::string dated = cluster.submit("-G1 -J 2026-01-01");
  cluster.wait_for_state(dated, "COMPLETED");
  const std::string job = cluster.submit(
      R"(-G1 -J $'a"b\\c\n\e[31m\xff\xc2\x9b\x1e|é' --comment=$'\xfe\t' -e $'/nowhere/\x80')",
      "true # \xff");
  cluster.wait_until_no_jobs();
  cluster.wait_until_delivered();

  const std::string record = ".[] | select(.jobid == " + job + ") | ";
  require_equal(query_jobs(index, record + ".job_name"), "a\"b\\c\n\x1b[31m\uFFFD\u009b\x1e|é");
  require_equal(query_jobs(index, record + ".comment + .std_err"), "\uFFFD\t/nowhere/\uFFFD");
  require_contains(query_jobs(index, record + ".script"), "true # \uFFFD");
  for (const char* command : {"jobs -o all", "jobs -P -o all", "jobs --json", "export"}) {
    const std::string shown = cluster.output_of(fmt::format("gpuidx {} -j {}", command, job));
    require_contains(shown, "[31m\uFFFD");
    for (const char* code : {"\x1b", "\u009b", "\x1e", "\xff"}) require_lacks(shown, code);
  }
  require_contains(cluster.run("sacct -c").err, "use `gpuidx jobs`");
  // The server that all tests share may be slow to map a new index, whatever is in the record.
  for (const std::string& error : own_errors(cluster)) {
    require_contains(error, "timed out while waiting for a dynamic mapping update");
  }
}

Test(plugin_input, a_wrong_setting_is_one_log_line_and_records_wait) {
  const Cluster cluster;
  cluster.add_gpu_node("n1", 1);
  const std::string index = new_index_url();
  struct Mistake {
    std::string location, parameters, cause;
  };
  const Mistake mistakes[] = {
      {"http://ada:hunter2@127.0.0.1:9200", "", "names no index"},
      {index, "credentails=/etc/x", "unknown option 'credentails'"},
      {index, "spool_max=lots", "spool_max must be a size"},
      {"/proc/no/such/place", "", "cannot create /proc/no"},
  };
  Strings jobs;
  for (const Mistake& mistake : mistakes) {
    cluster.set("JobCompLoc", mistake.location);
    cluster.set("JobCompParams", mistake.parameters);
    cluster.act("start slurmctld");
    jobs.push_back(cancel_a_held_job(cluster));
    wait_until("status tells the cause", [&] {
      const std::string told = cluster.run("gpuidx status | grep 'sending fails'").out;
      return told.find(mistake.cause) != std::string::npos;
    });
    const Result status = cluster.run("gpuidx status --json");
    require_equal(status.status, 1);
    require_contains(status.out, fmt::format("\"backlog\":{},", jobs.size()));
    require_lacks(status.out + status.err + cluster.controller_log(), "hunter2");
    require_equal(cluster.run("gpuidx check").status, mistake.location[0] == '/' ? 0 : 1);
    require_equal(own_errors(cluster).size(), jobs.size());
    require_contains(own_errors(cluster).back(), mistake.cause);
    cluster.act("stop slurmctld");
  }

  cluster.set("JobCompLoc", index);
  cluster.act("start slurmctld");
  cluster.wait_until_delivered();
  require_equal(lines_of(query_jobs(index, "map(.jobid) | sort | .[]")), jobs);
}

Test(plugin_input, history_is_readable_only_where_private_data_allows) {
  const Cluster cluster;
  cluster.add_gpu_node("n1", 1);
  const std::string as_nobody = "setpriv --reuid=65534 --regid=65534 --clear-groups ";
  const std::string read_history = as_nobody + "grep -rlF run_id ../state/gpuidx/history";
  cluster.act("start slurmctld");
  cancel_a_held_job(cluster);
  cluster.wait_until_delivered();
  require_equal(cluster.run(read_history).status, 0);
  require(cluster.run(as_nobody + "ls ../state/gpuidx/spool").status != 0, "the spool is open");

  cluster.act("stop slurmctld");
  cluster.set("PrivateData", "jobs");
  cluster.act("start slurmctld");
  cancel_a_held_job(cluster);
  cluster.wait_until_delivered();
  require_equal(cluster.run(read_history).out, "");
}

Test(plugin_input, check_catches_a_plugin_for_another_release) {
  const Cluster cluster;
  require_contains(cluster.output_of("gpuidx check"),
                   "are both for Slurm " + cluster.output_of("sinfo -V | cut -d' ' -f2"));
  cluster.output_of("printf '#!/bin/sh\\necho slurm 23.11.4\\n' >other; chmod +x other");
  const Result result = cluster.run("gpuidx check --slurmctld ./other");
  require_equal(result.status, 1);
  require_contains(result.err, "but slurmctld is 23.11.4");
}

Test(plugin_input, headers_that_do_not_match_slurmctld_never_crash_it) {
  const Cluster cluster;
  cluster.output_of("cp " + build_path("mismatched_plugin.so") + " ../plugins/jobcomp_gpuidx.so");
  cluster.add_gpu_node("n1", 2);
  cluster.up();
  for (int i = 0; i < 2; ++i) cluster.submit("-G1");
  cluster.wait_until_no_jobs();
  wait_until("both are counted as lost", [&] {
    return cluster.run("gpuidx status --json").out.find("\"dropped\":2,") != std::string::npos;
  });
  require_equal(own_errors(cluster).size(), 1);
  require_contains(own_errors(cluster)[0], "rebuild it against this Slurm's own source");
}

Test(plugin_input, the_plugin_exports_only_slurms_entry_points) {
  const std::string plugin = stage_path("lib/slurm/jobcomp_gpuidx.so");
  const Strings symbols =
      lines_of(output_of("nm -D --defined-only --format=just-symbols " + plugin));
  require(contains(symbols, "jobcomp_p_set_location"), "nm listed no hook");
  for (const std::string& symbol : symbols) {
    require(symbol == "init" || symbol == "fini" || starts_with(symbol, "plugin_") ||
                starts_with(symbol, "jobcomp_p_"),
            symbol + " is exported");
  }
  require_lacks(output_of("readelf -d " + plugin), "libslurm");
}

}  // namespace gpuidx::test
