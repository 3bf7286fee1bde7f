#include "delivery/delivery.h"

#include <sys/resource.h>

#include <csignal>
#include <set>

#include "base/file.h"
#include "delivery/plugin_options.h"
#include "delivery/stock_backlog.h"
#include "record/run_json.h"
#include "spool/spool.h"
#include "store/reader.h"
#include "support/check.h"
#include "support/delivered.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

DeliveryOptions options_in(const Scratch& scratch) {
  return read_plugin_options({"lab", scratch.path(), "", "", false}).delivery;
}

DeliveryStatus measure(const DeliveryOptions& options) {
  DeliveryStatus status;
  spool::Spool(options.spool).measure(status);
  return status;
}

std::vector<Run> stored_runs(const DeliveryOptions& options) {
  wait_until("the spool is drained", [&] { return measure(options).backlog == 0; });
  std::vector<Run> runs;
  open_reader(options.store, nullptr)->runs({}, Detail::kWhole, [&](const Run& run) {
    runs.push_back(run);
  });
  return runs;
}

std::string line_of(uint32_t jobid) { return run_facts_json(make_run(jobid, 10, 20, "n1:0")); }

}  // namespace

Test(delivery, two_senders_on_one_spool_lose_nothing) {
  const Scratch scratch;
  DeliveryOptions options = options_in(scratch);
  const LogLines log;
  Delivery old_process(options, log.logger());
  std::thread other([&] {
    for (uint32_t first : {1000, 2000, 3000}) {
      Delivery new_process(options, log.logger());
      for (uint32_t i = 0; i < 100; ++i) new_process.append(line_of(first + i));
    }
  });
  for (uint32_t i = 1; i <= 300; ++i) old_process.append(line_of(i));
  other.join();
  require_equal(stored_runs(options).size(), 600);
  require_equal(log.lines(), {});
}

// slurmctld ends jobs on many threads, while the spool's keeper seals their segments.
Test(delivery, threads_append_while_segments_are_replaced) {
  const Scratch scratch;
  DeliveryOptions options = options_in(scratch);
  options.spool_max = 1 << 20;
  const LogLines log;
  Delivery delivery(options, log.logger());
  std::vector<std::thread> threads;
  for (const uint32_t first : {1000, 2000, 3000, 4000}) {
    threads.emplace_back([&delivery, first] {
      for (uint32_t i = 0; i < 150; ++i) {
        delivery.append(line_of(first + i));
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  require_equal(stored_runs(options).size(), 600);
  require_equal(log.lines(), {});
}

Test(delivery, the_sender_adds_names_and_sets_aside_what_it_cannot_read) {
  const Scratch scratch;
  const DeliveryOptions options = options_in(scratch);
  Delivery delivery(options, LogLines().logger());
  Run run = make_run(1, 10, 20, "");
  run.username.clear();
  run.user_id = 0;
  run.group_id = 3999999999;
  delivery.append(R"({"gpuidx_format":2,"jobid":7})");
  delivery.append(run_facts_json(run));
  const Run stored = stored_runs(options).at(0);
  require_equal(stored.username, "root");
  require_equal(stored.groupname, "3999999999");
  require_contains(spool::Spool(options.spool).set_aside().list().at(0).reason, "has format 2");
}

Test(delivery, a_write_that_fails_half_way_costs_that_record_alone) {
  const Scratch scratch;
  DeliveryOptions options = options_in(scratch);
  options.configuration_error = "held";
  const LogLines log;
  {
    Delivery delivery(options, log.logger());
    std::signal(SIGXFSZ, SIG_IGN);
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    const rlimit small{line_of(1).size() * 3 / 2, limit.rlim_max};
    setrlimit(RLIMIT_FSIZE, &small);
    delivery.append(line_of(1));
    delivery.append(line_of(2));
    setrlimit(RLIMIT_FSIZE, &limit);
    delivery.append(line_of(3));
  }
  options.configuration_error.clear();
  const Delivery delivery(options, log.logger());
  require_equal(stored_runs(options).size(), 2);
  require_equal(measure(options).dropped, 1);
  require_equal(log.count("records are being lost"), 1);
}

Test(stock_backlog, both_releases_files_are_read_and_a_cut_one_gives_what_it_has) {
  for (const char* release : {"22.05", "24.11"}) {
    const std::string path = source_path(std::string("test/data/elasticsearch_state-") + release);
    std::set<std::string> names;
    const auto visit = [&](const std::string& line) {
      names.insert(run_from_json(json::parse(line)).job_name);
      require_lacks(line, "sbatch --wrap");
    };
    read_stock_backlog(path, "lab", false, visit);
    require_equal(names, {"backlog1", "backlog2", "backlog3"});

    const Scratch scratch;
    const std::string whole = *read_file(path);
    const std::string cut = scratch.write("cut", whole.substr(0, whole.size() - 10));
    names.clear();
    require_error([&] { read_stock_backlog(cut, "lab", false, visit); },
                  "after 2 of its 3 records");
    require_equal(names.size(), 2);
  }
}

Test(fault_log, is_logged_once_then_as_a_reminder_then_on_recovery) {
  const LogLines log;
  FaultLog fault(log.logger(), "records wait", "all well", 10);
  fault.raise("blip", 100);
  fault.clear(105);
  for (Time time = 1000; time < 2000; ++time) fault.raise("down\x1b", time);
  fault.clear(2000);
  fault.clear(2001);
  require_equal(log.lines(),
                {"records wait: down\\x1b", "records wait, still, after 15 minutes: down\\x1b",
                 "all well after 1000 s"});
}

Test(plugin_options, good_options_apply_beside_a_bad_one) {
  const PluginOptions options =
      read_plugin_options({"Lab", "/state", "/var/log/slurm_jobcomp.log",
                           "SEND_SCRIPT, spool_max=1GiB,timeout=0,keep_free=5M", false});
  require(options.send_script && !options.send_comment, "the switches are wrong");
  require_equal(options.delivery.store.location, "/state/gpuidx/history");
  require_equal(options.delivery.spool_max, 1073741824);
  require_equal(options.delivery.store.keep_free, 5242880);
  require_equal(options.delivery.store.world_readable, false);
  require_equal(options.delivery.configuration_error,
                "JobCompParams: timeout must be 1 to 3600 seconds, not '0'");
}

}  // namespace gpuidx::test
