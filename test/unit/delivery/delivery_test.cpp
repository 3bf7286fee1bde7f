#include "delivery/delivery.h"

#include <dlfcn.h>
#include <nss.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <map>
#include <set>
#include <thread>

#include "base/file.h"
#include "delivery/plugin_options.h"
#include "delivery/stock_backlog.h"
#include "record/run_json.h"
#include "spool/segment.h"
#include "spool/spool.h"
#include "store/reader.h"
#include "store/writer.h"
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

Test(delivery, a_name_that_cannot_be_asked_for_holds_back_that_record_alone_until_it_can) {
  const Scratch scratch;
  const std::string module = scratch.path("libnss_moody.so.2");
  output_of(fmt::format("cc -shared -fPIC -Wl,-soname,libnss_moody.so.2 -o {} {}", module,
                        source_path("test/unit/delivery/nss_moody.c")));
  setenv("MOODY_IS_UP", scratch.path("up").c_str(), 1);
  require(dlopen(module.c_str(), RTLD_NOW) != nullptr, "the module does not load");
  for (const char* database : {"passwd", "group"}) __nss_configure_lookup(database, "files moody");

  const DeliveryOptions options = options_in(scratch);
  Delivery delivery(options, LogLines().logger());
  uint32_t jobid = 0;
  for (const auto& [user, group] : {std::pair(70001, 0), {0, 70002}, {70003, 0}, {0, 0}}) {
    Run run = make_run(++jobid, 10, 20, "");
    run.username.clear();
    run.user_id = user;
    run.group_id = group;
    delivery.append(run_facts_json(run));
  }
  const auto owners = [&] {
    std::map<uint32_t, std::string> found;
    open_reader(options.store, nullptr)->runs({}, Detail::kWhole, [&](const Run& run) {
      found[run.jobid] = run.username + ":" + run.groupname;
    });
    return found;
  };
  wait_until("each was tried", [&] {
    return spool::measure_backlog(spool::Spool(options.spool).new_queue()).records == 0;
  });
  require_equal(owners(), {{4, "root:root"}});
  scratch.write("up", "");
  require_equal(stored_runs(options).size(), 4);
  require_equal(owners(),
                {{1, "ada:root"}, {2, "root:optics"}, {3, "70003:root"}, {4, "root:root"}});
}

// As in Slurm's fatal(). Libraries register such handlers too, and free what the threads use.
Test(delivery, exit_ends_the_threads_before_earlier_handlers_run) {
  const Scratch scratch;
  DeliveryOptions options = options_in(scratch);
  const pid_t child = fork();
  if (child == 0) {
    static size_t threads_with_ours = 0;
    std::atexit([] {
      for (int tries = 0; tries < 1000; ++tries, usleep(10000)) {
        if (list_directory("/proc/self/task").size() + 3 <= threads_with_ours) _exit(0);
      }
      _exit(1);
    });
    const Delivery delivery(options, LogLines().logger());
    threads_with_ours = list_directory("/proc/self/task").size();
    std::exit(2);
  }
  int status = -1;
  waitpid(child, &status, 0);
  require_equal(status, 0);
}

// The plugin of commit cf506e1 wrote it in slurmctld 22.05, which was then killed. Job 1 found no
// room, 2 was stored, 3 was rejected, 4 met a closed index, and 5 and 6 met no server. The GPUs
// are those that the Prolog saw. Job 5 was `sbatch -G2 -A physics --wrap 'sleep 2; exit 3'`.
Test(delivery, the_first_releases_spool_is_delivered_whole) {
  const Scratch scratch;
  const DeliveryOptions options = options_in(scratch);
  output_of(fmt::format("mkdir {0} && cp -r {1} {0}", scratch.path("gpuidx"),
                        source_path("test/data/format-1/spool")));
  require_equal(measure(options).backlog, 3);
  // Its store had the mark that it last published.
  open_writer(options.store)->write({to_record(spool::Spool(options.spool).load_status().value())});
  {
    const Delivery delivery(options, LogLines().logger());
    stored_runs(options);
  }
  std::set<std::string> runs;
  for (const Run& run : stored_runs(options)) {
    runs.insert(fmt::format(
        "{} {} {} {} {} [{}]", run.jobid, run.username, run.account, run.state.name(),
        run.exit_code,
        run.holds().empty() ? ""
                            : run.holds()[0].node + ":" + format_indices(run.holds()[0].indices)));
  }
  require_equal(runs, {"4 root  COMPLETED 0:0 [n1:0-3]", "5 root physics FAILED 3:0 [n1:0-1]",
                       "6 root  COMPLETED 0:0 []"});

  const DeliveryStatus status = spool::Spool(options.spool).load_status().value();
  require_equal(format_utc(status.recording_since), "2026-12-26T20:50:30");
  require_equal(status.not_recording.size(), 0);
  require_equal(status.dropped, 1);
  require_equal(format_utc(status.last_dropped), "2026-12-26T20:50:31");
  require_contains(spool::Spool(options.spool).set_aside().list().at(0).reason,
                   "mapper_parsing_exception");
  const std::string store = " --store " + options.store.location;
  require_equal(gpuidx("status --replay --spool " + options.spool + store).out,
                "1 stored, 0 still set aside\n");
  require_equal(gpuidx("jobs -nP -j 3 --gpu n1:2 -o JobName" + store).out, "three\n");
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

Test(plugin_options, a_gres_that_is_not_taken_for_gpus_is_named) {
  const PluginSettings settings{"lab", "/state", "", "", false, "", "GPU,dcu,shard"};
  require_equal(read_plugin_options(settings).delivery.uncounted_gres, {"gres/dcu"});
}

Test(vouching, counts_a_loss_that_cannot_be_written_down) {
  const Scratch scratch;
  const DeliveryOptions options = options_in(scratch);
  make_directories(options.spool);
  // It lists as empty, and nothing can be created in it.
  output_of("ln -s nowhere " + options.spool + "/lost");
  Delivery delivery(options, LogLines().logger());
  delivery.count_lost("for the test");
  const Time lost = now();
  Result status;
  wait_until("a mark can vouch for it", [&] { return now() > lost + 2; });
  delivery.append(line_of(1));
  wait_until("the store has a later mark", [&] {
    status = gpuidx("status --json --store " + options.store.location +
                    fmt::format(R"( | jq '.[0] | select(.delivered_through > "{}") | .dropped')",
                                format_utc(lost)));
    return !status.out.empty();
  });
  require_equal(status.out, "1\n");
}

}  // namespace gpuidx::test
