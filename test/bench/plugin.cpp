// The plugin beside the stock one, in a real slurmctld. doc/benchmarks.md has the method.
// Usage: bench-plugin [hook] [large] [drain] [outage]   (default: all)
// OTHER_PLUGIN names another build of jobcomp_gpuidx.so, to compare with under "large".

#include <arpa/inet.h>

#include <chrono>
#include <cstdlib>
#include <thread>

#include "base/error.h"
#include "record/run_json.h"
#include "spool/queue_writer.h"
#include "spool/spool.h"
#include "store/elastic/documents.h"
#include "support/delivered.h"
#include "support/proxy.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

constexpr int kHookJobs = 800;
constexpr uint32_t kBacklog = 20000;

double seconds_for(const std::function<void()>& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

std::string our_plugin() { return stage_path("lib/slurm/jobcomp_gpuidx.so"); }

// A cluster whose plugin, given by its path, is timed.
struct TimedCluster : Cluster {
  TimedCluster(const std::string& plugin, const std::string& index_url) {
    output_of("cc -O2 -shared -fPIC -o ../plugins/jobcomp_timed.so " +
              source_path("test/bench/timed_plugin.c"));
    append("env", "export GPUIDX_TIMED_OUTPUT=" + path("times") + " GPUIDX_TIMED_PLUGIN=" + plugin);
    set("JobCompType", "jobcomp/timed");
    set("JobCompLoc", index_url + "/_doc");
    for (const char* key : {"Prolog", "Epilog", "PrologFlags"}) set(key, "");
  }

  double microseconds_at(double quantile) const {
    const Strings sorted = lines_of(output_of("sort -n ../times"));
    return std::stod(
               sorted.at(static_cast<size_t>(quantile * static_cast<double>(sorted.size() - 1)))) /
           1000;
  }
};

void bench_hook() {
  const Scratch scratch;
  output_of(fmt::format("cc -O2 -shared -fPIC -o {} {}", scratch.path("append.so"),
                        source_path("test/bench/append_plugin.c")));
  for (const bool hangs : {false, true}) {
    Proxy proxy;
    proxy.hang();
    const auto url = [&] { return hangs ? proxy.url_for(new_index_url()) : new_index_url(); };
    const TimedCluster stock(output_of("echo /usr/lib/*/slurm-wlm/jobcomp_elasticsearch.so"),
                             url());
    const TimedCluster ours(our_plugin(), url());
    const TimedCluster append(scratch.path("append.so"), url());
    append.append("env", "export GPUIDX_APPENDED=" + append.path("state/appended"));
    for (const TimedCluster* cluster : {&stock, &ours, &append}) {
      cluster->add_gpu_node("n1", 16, "a100");
      cluster->up();
    }
    // In turns, so that all meet the same load. Each job holds one GPU.
    for (int done = 0; done < kHookJobs; done += 16) {
      for (const TimedCluster* cluster : {&stock, &ours, &append}) {
        cluster->output_of("for i in {1..16}; do sbatch -Q -o /dev/null -G1 --wrap true; done");
      }
      for (const TimedCluster* cluster : {&stock, &ours, &append}) cluster->wait_until_no_jobs();
    }
    for (const auto& [name, quantile] : {std::pair("median", 0.5), std::pair("p99", 0.99)}) {
      const double theirs = stock.microseconds_at(quantile);
      const double own = ours.microseconds_at(quantile);
      const double floor = append.microseconds_at(quantile);
      fmt::print(
          "hook {}, store {}: stock {:.0f} us, gpuidx {:.0f} us, ratio {:.2f}; one append {:.0f} "
          "us, ratio {:.2f}\n",
          name, hangs ? "hanging" : "healthy", theirs, own, own / theirs, floor, floor / theirs);
    }
  }
}

// Cloud nodes can be allocated before they exist, and have their GPUs from gres.conf.
double time_large_job(const std::string& plugin) {
  const std::string index = new_index_url();
  const TimedCluster cluster(plugin, index);
  cluster.add_gpu_node("n0", 8, "a100");
  const std::string port = cluster.act("port");
  for (int node = 1; node <= 2048; ++node) {
    cluster.append(
        "slurm.conf",
        fmt::format("NodeName=n{0} NodeAddr=127.0.0.1 Port={1} CPUs=8 Gres=gpu:a100:8 State=CLOUD",
                    node, port));
  }
  cluster.append("gres.conf",
                 "NodeName=n[1-2048] Name=gpu Type=a100 File=" + cluster.path("dev/nvidia[0-7]"));
  for (const char* key : {"SuspendProgram", "ResumeProgram"}) cluster.set(key, "/bin/true");
  cluster.set("SuspendTime", "600");
  cluster.set("ResumeRate", "0");
  cluster.act("start slurmctld");
  constexpr int kJobs = 7;
  for (int i = 0; i < kJobs; ++i) {
    const std::string job = cluster.submit("-N2048 -x n0 --gres=gpu:8");
    cluster.wait_for_state(job, "CONFIGURING");
    cluster.output_of("scancel " + job);
    wait_until("it is stored",
               [&] { return query_jobs(index, "length") == std::to_string(i + 1); });
  }
  fmt::print("hook for 2,048 nodes and {} GPUs: median {:.0f} us, worst {:.0f} us\n",
             query_jobs(index, "map(.gpu_ids | length) | min"), cluster.microseconds_at(0.5),
             cluster.microseconds_at(1));
  return cluster.microseconds_at(0.5);
}

void bench_large_job() {
  const double own = time_large_job(our_plugin());
  if (const char* other = std::getenv("OTHER_PLUGIN")) {
    fmt::print("against {}: ratio {:.2f}\n", other, own / time_large_job(other));
  }
}

// A real stock document, as job `jobid` with one GPU.
Run sample_run(uint32_t jobid) {
  static const Run kSample = run_from_json(
      json::parse(lines_of(*read_file(source_path("test/data/stock-22.05.ndjson"))).at(0)), "lab");
  Run run = kSample;
  run.source = "plugin";
  run.jobid = jobid;
  run.gpu_alloc = make_run(jobid, 1, 2, fmt::format("n{}:{}", jobid % 64, jobid % 8)).gpu_alloc;
  run.run_id = make_run_id(run);
  return run;
}

void fill_spool(const Cluster& cluster, uint32_t records) {
  spool::QueueWriter queue(spool::Spool(cluster.path("state/gpuidx/spool")).new_queue(), 8 << 20);
  for (uint32_t jobid = 1; jobid <= records; ++jobid) {
    queue.append(run_facts_json(sample_run(jobid)), now());
    if (jobid % 1000 == 0) queue.maintain(true);
  }
}

double drain_ours() {
  const Cluster cluster;
  const std::string index = new_index_url();
  cluster.add_gpu_node("n1", 1);
  cluster.set("JobCompLoc", index);
  fill_spool(cluster, kBacklog);
  const double seconds = seconds_for([&] {
    cluster.act("start slurmctld");
    for (DeliveryStatus status;; std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
      spool::Spool(cluster.path("state/gpuidx/spool")).measure(status);
      if (status.backlog + status.gpu_backlog == 0) return;
    }
  });
  refresh_opensearch();
  if (output_of("curl -s " + index + "/_count | jq .count") != std::to_string(kBacklog))
    fail("records are missing");
  return seconds;
}

double drain_stock() {
  const Cluster cluster;
  const std::string index = new_index_url();
  cluster.add_gpu_node("n1", 1);
  cluster.set("JobCompType", "jobcomp/elasticsearch");
  cluster.set("JobCompLoc", index + "/_doc");
  const auto big_endian = [](uint32_t number) {
    number = htonl(number);
    return std::string(reinterpret_cast<const char*>(&number), sizeof number);
  };
  const std::string document =
      lines_of(*read_file(source_path("test/data/stock-22.05.ndjson"))).at(0) + '\0';
  std::string state = big_endian(kBacklog);
  for (uint32_t i = 0; i < kBacklog; ++i) state += big_endian(document.size()) + document;
  replace_file(cluster.path("state/elasticsearch_state"), state);
  cluster.act("start slurmctld");
  const auto indexed = [&] {
    const Result stats =
        run("curl -sf " + index + "/_stats/indexing | jq ._all.primaries.indexing.index_total");
    return to_uint32(trim(stats.out)).value_or(0);
  };
  // From its first document, since it sometimes sleeps for 30 s before that.
  wait_until("the stock plugin starts", [&] { return indexed() > 0; });
  return seconds_for([&] {
    wait_until(
        "it is done", [&] { return indexed() >= kBacklog; }, 900);
  });
}

double drain_by_curl() {
  const Scratch scratch;
  const std::string index = new_index_url();
  const std::string name = index.substr(index.rfind('/') + 1);
  std::map<std::string, Strings> bodies;
  const auto add = [&](const elastic::Document& document) {
    Strings& of_index = bodies[document.index];
    if (of_index.empty() || of_index.back().size() > 990000) of_index.emplace_back();
    of_index.back() +=
        fmt::format("{{\"create\":{{\"_id\":\"{}\"}}}}\n{}\n", document.id, document.json);
  };
  for (uint32_t jobid = 1; jobid <= kBacklog; ++jobid) {
    add(elastic::to_document(to_record(sample_run(jobid)), name));
    elastic::for_each_gpu_document(sample_run(jobid), name, add);
  }
  Strings requests;
  for (const auto& [target, of_index] : bodies) {
    for (const std::string& body : of_index) {
      requests.push_back(fmt::format(
          "-sf -H Expect: -H Content-Type:application/x-ndjson --data-binary @{} "
          "{}/{}/_bulk?filter_path=errors",
          scratch.write(std::to_string(requests.size()), body), opensearch_url(), target));
    }
  }
  return seconds_for([&] {
    output_of(stage_path("bin/gpuidx") + " setup --store " + index);
    if (output_of("curl " + join(requests, " --next ")).find("true") != std::string::npos)
      fail("curl's bulk failed");
  });
}

void bench_drain() {
  drain_by_curl();  // warms the server
  std::vector<double> ours;
  std::vector<double> curl;
  for (int round = 0; round < 3; ++round) {
    ours.push_back(drain_ours());
    curl.push_back(drain_by_curl());
  }
  std::sort(ours.begin(), ours.end());
  std::sort(curl.begin(), curl.end());
  const double stock = drain_stock();
  fmt::print(
      "{} records: stock {:.1f} s, curl {:.1f} s, gpuidx {:.1f} s: {:.1f} times stock, {:.0f}% of "
      "curl's rate\n",
      kBacklog, stock, curl[1], ours[1], stock / ours[1], 100 * curl[1] / ours[1]);
}

double peak_megabytes(const Cluster& cluster) {
  return std::stod(
             cluster.output_of("awk '/VmHWM/ { print $2 }' /proc/$(cat ../pid/slurmctld)/status")) /
         1024;
}

void bench_outage() {
  const Cluster cluster;
  Proxy proxy;
  const std::string index = new_index_url();
  cluster.add_gpu_node("n1", 1);
  cluster.set("JobCompType", "jobcomp/none");
  cluster.up();
  const double bare = peak_megabytes(cluster);
  cluster.act("stop slurmctld");

  cluster.set("JobCompType", "jobcomp/gpuidx");
  cluster.set("JobCompLoc", index);
  cluster.act("start slurmctld");
  std::vector<double> delays;
  for (int i = 0; i < 21; ++i) {
    const std::string job = cluster.start_job("-G1");
    const std::string found = fmt::format(
        "curl -s -XPOST {0}/_refresh >/dev/null; curl -s '{0}/_count?q=jobid:{1}' | grep -q "
        "'\"count\":1'",
        index, job);
    delays.push_back(seconds_for([&] {
      cluster.output_of("scancel " + job + "; until " + found + "; do sleep 0.01; done");
    }));
  }
  std::sort(delays.begin(), delays.end());
  fmt::print("from scancel to stored: median {:.2f} s, worst {:.2f} s\n", delays[10],
             delays.back());
  cluster.act("stop slurmctld");

  fill_spool(cluster, 1000000);
  cluster.set("JobCompLoc", proxy.url_for(new_index_url()));
  proxy.hang();
  cluster.act("start slurmctld");
  wait_until("a request hangs", [&] { return proxy.requests() > 0; });
  for (const char* command : {"squeue", "scontrol reconfigure",
                              "gpuidx status --store /none --spool ../state/gpuidx/spool"}) {
    fmt::print("a million waiting, store hanging: {} takes {:.2f} s\n", command,
               seconds_for([&] { cluster.run(command); }));
  }
  fmt::print("a million waiting: {:.1f} MB above jobcomp/none\n", peak_megabytes(cluster) - bare);
  proxy.heal();
  wait_until("it has drained for a while", [&] { return proxy.requests() > 60; });
  fmt::print("the same while draining: {:.1f} MB\n", peak_megabytes(cluster) - bare);
  proxy.hang();
  wait_until("a request hangs", [&] { return proxy.requests() > 0; });
  fmt::print("store hanging: shutdown takes {:.2f} s\n",
             seconds_for([&] { cluster.act("stop slurmctld"); }));
}

}  // namespace
}  // namespace gpuidx::test

int main(int argc, char** argv) {
  using namespace gpuidx::test;
  const gpuidx::Strings wanted(argv + 1, argv + argc);
  setlinebuf(stdout);
  try {
    for (const auto& [name, bench] :
         {std::pair("hook", &bench_hook), std::pair("large", &bench_large_job),
          std::pair("drain", &bench_drain), std::pair("outage", &bench_outage)}) {
      if (wanted.empty() || gpuidx::contains(wanted, name)) bench();
    }
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
