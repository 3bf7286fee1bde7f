// gpuidx shows no more than Slurm does, whichever file sets PrivateData.

#include "support/collector_cluster.h"
#include "support/proxy.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

std::string as_plain_user(const std::string& user, const std::string& command) {
  return fmt::format("setpriv --reuid={0} --regid=$(id -g {0}) --clear-groups bash -c {1}", user,
                     shell_quote(command));
}

// Only its slurmdbd.conf has PrivateData. bin coordinates news, and sys is an operator.
class PrivateAccounting : public CollectorCluster {
 public:
  PrivateAccounting() {
    add_gpu_node("n1", 4, "a100");
    set("JobCompParams", "send_script");
    output_of(fmt::format("mkdir ../bin; cp {} ../bin", stage_path("bin/gpuidx")));
    append("env",
           fmt::format("export GPUIDX_SOCKET={} PATH={}:$PATH", path("socket"), path("bin")));
    act("accounting");
    output_of(
        "sacctmgr -i add account vision; sacctmgr -i add user news,bin,sys,daemon account=vision; "
        "sacctmgr -i add coordinator account=vision names=bin; "
        "sacctmgr -i modify user sys set adminlevel=operator");
  }

  void start_accounting_with(const std::string& private_data) const {
    output_of("echo PrivateData=" + private_data + " >>../slurmdbd.conf");
    act("start slurmdbd");
  }

  void serve() const {
    act(fmt::format(
        "spawn serve bash -c '. ./env; LD_PRELOAD= exec systemd-socket-activate --accept --inetd "
        "-l $GPUIDX_SOCKET -E SLURM_CONF -E GPUIDX_CONF -E PATH -E LD_PRELOAD=$LD_PRELOAD "
        "{} serve --slots {}'",
        path("bin/gpuidx"), path("slots")));
    wait_until("the socket is there", [&] { return run("chmod 666 $GPUIDX_SOCKET").status == 0; });
  }

  Result as(const std::string& user, const std::string& command) const {
    return run(as_plain_user(user, command));
  }

  std::string mode_after_setup(const std::string& store) const {
    return output_of(
        fmt::format("umask 022; gpuidx setup --store ./{0} >&2; stat -c %a {0}", store));
  }
};

void require_scripts_as_scontrol(const PrivateAccounting& cluster, const std::string& job) {
  for (const auto& [user, may_read] :
       {std::pair("news", true), {"sys", true}, {"bin", false}, {"daemon", false}}) {
    const auto shows_script = [&, user = user](const std::string& command) {
      return cluster.as(user, command + job + (command[0] == 's' ? " -" : ""))
                 .out.find("release-") != std::string::npos;
    };
    require_equal(shows_script("scontrol write batch_script "), may_read);
    require_equal(shows_script("gpuidx export -j "), may_read);
    require_equal(shows_script("gpuidx jobs --json -j "), may_read);
  }
  require_contains(cluster.as("bin", "gpuidx export -j " + job).out, R"("username":"news")");
}

void require_no_accounts_for_all(const PrivateAccounting& cluster) {
  const std::string shown = " -o m.prom --no-suspects; stat -c %a m.prom; grep -c vision m.prom";
  require_equal(cluster.run("gpuidx metrics" + shown).out, "644\n0\n");
  require_contains(cluster.output_of("cat m.prom"), R"(state="held"} 1)");
  require(starts_with(cluster.output_of("gpuidx metrics --account-labels" + shown), "640\n"),
          "open");
  require_contains(cluster.output_of("cat m.prom"), R"(account="vision"} 1)");
}

void require_no_way_to_an_open_server(const PrivateAccounting& cluster) {
  const std::string server = new_index_url();
  store_runs(server, {make_run(77, now() - 60, now() - 30, "n1:0")});
  cluster.append("server.conf", "store=" + server);
  const std::string jobs = "GPUIDX_CONF=../server.conf gpuidx jobs -j 77 -nP -o User";
  require_equal(cluster.as("sys", jobs).out, "ada\n");
  const Result refused = cluster.as("news", jobs);
  require_equal(refused.out, "");
  require_contains(refused.err, "gpuidx-serve.socket");
}

void require_whole_import_or_none(const PrivateAccounting& cluster) {
  const std::string import = "gpuidx import --accounting -S now-1hour --store ./imports/$(id -un)";
  cluster.output_of("mkdir -m 777 imports");
  for (const char* user : {"news", "bin"}) {
    const Result result = cluster.as(user, import);
    require_equal(result.status, 1);
    require_contains(result.err, "may see only");
  }
  require_equal(cluster.output_of("ls imports"), "");
  wait_until("an operator has imported the job",
             [&] { return cluster.as("sys", import + " && grep -r news imports").status == 0; });
  require_equal(cluster.output_of("stat -c %a imports/sys"), "700");
}

// Runs check with these lines of slurm.conf.
Result check_site_with(const std::string& lines) {
  const Scratch site;
  site.write("slurm.conf",
             fmt::format("ClusterName=lab\nJobCompType=jobcomp/gpuidx\nStateSaveLocation={}\n{}\n",
                         site.path(), lines));
  return run(fmt::format(
      "SLURM_CONF={} PATH=${{GPUIDX_SLURM_PREFIX:-/usr}}/sbin:$PATH {} check --plugin {}",
      site.path("slurm.conf"), stage_path("bin/gpuidx"),
      stage_path("lib/slurm/jobcomp_gpuidx.so")));
}

}  // namespace

Test(privacy, slurmdbd_conf_alone_closes_everything) {
  const PrivateAccounting cluster;
  require_equal(cluster.mode_after_setup("before"), "755");
  cluster.act("stop slurmdbd");
  require_equal(cluster.mode_after_setup("unknown"), "700");
  require_equal(cluster.mode_after_setup("before"), "755");
  cluster.start_accounting_with("jobs");
  require_equal(cluster.mode_after_setup("after"), "700");
  require_equal(cluster.mode_after_setup("before"), "750");

  cluster.act("steps");
  cluster.up();
  cluster.wait_for_directory_store();
  require_contains(cluster.output_of("gpuidx check"), "the store is closed");
  const Result open = cluster.run(
      "mkdir -m 755 open; sed s,=send_script,=store=$PWD/open, $SLURM_CONF >../open.conf; "
      "SLURM_CONF=$PWD/../open.conf gpuidx check");
  require_equal(open.status, 1);
  require_contains(open.err, "chmod o= ");
  require_no_way_to_an_open_server(cluster);

  cluster.serve();
  const std::string job = cluster.start_job("-G1", "news");
  wait_until("the job's hold is noted",
             [&] { return cluster.run("grep -r news ../jobs").status == 0; });
  require_equal(cluster.as("daemon", "grep -r news ../jobs; ls ../jobs/n1").out, "");
  cluster.start_collector("n1");
  wait_until("the collector is heard", [&] { return cluster.run("gpuidx health").status == 0; });
  require_equal(cluster.as("daemon", "gpuidx health --local --jobs-dir ../jobs").status, 0);
  require_no_accounts_for_all(cluster);

  const std::string card = cluster.as("daemon", "gpuidx card n1:3").out;
  require_contains(card, "GPU-n1-3");
  require_lacks(card, "collector");
  const std::string metrics = cluster.as("daemon", "gpuidx metrics").out;
  require_lacks(metrics, "gpuidx_silent_collectors");
  require_contains(metrics, R"(part="health"} 0)");
  require_contains(cluster.as("sys", "gpuidx metrics").out,
                   R"(silent_collectors{cluster="lab"} 0)");

  cluster.release(job);
  cluster.wait_until_no_jobs();
  cluster.wait_until_delivered();
  require_scripts_as_scontrol(cluster, job);
  require_whole_import_or_none(cluster);
}

Test(privacy, check_passes_only_a_search_server_that_refuses_users) {
  Proxy proxy;
  const std::string store = "JobCompLoc=" + proxy.url_for(new_index_url());
  require_equal(check_site_with(store).status, 0);
  require_equal(proxy.requests(), 0);
  for (const char* value : {"jobs", "usage", "all"}) {
    const Result result = check_site_with(store + "\nPrivateData=" + value);
    require_equal(result.status, 1);
    require_contains(result.err, "answers searches without credentials");
  }
  proxy.set_rule([](const Request&) { return Answer{401, "{}"}; });
  require_contains(check_site_with(store + "\nPrivateData=jobs").out, "the store is closed");
  // One open server among several is enough.
  const std::string index = new_index_url();
  require_contains(
      check_site_with("PrivateData=jobs\nJobCompLoc=" + proxy.url_for(index) + "," + index).err,
      opensearch_url() + " answers");
  proxy.down();
  require_contains(check_site_with(store + "\nPrivateData=jobs").err, "cannot tell whether");
}

Test(privacy, check_names_gres_that_are_not_counted) {
  const Result result = check_site_with("GresTypes=gpu,dcu,shard");
  require_equal(result.status, 0);
  require_contains(result.out, "gres/dcu is not counted");
  require_lacks(result.out, "shard");
}

}  // namespace gpuidx::test
