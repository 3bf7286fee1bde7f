// The sender against every way in which a store can misbehave. Also runs under ThreadSanitizer.

#include <atomic>

#include "base/file.h"
#include "record/run_json.h"
#include "spool/spool.h"
#include "support/check.h"
#include "support/delivered.h"
#include "support/proxy.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

struct Rig {
  Scratch scratch;
  Proxy proxy;
  std::string index = new_index_url();
  LogLines log;
  DeliveryOptions options;
  std::unique_ptr<Delivery> delivery;
  uint32_t sent = 0;

  Rig() {
    options.spool = scratch.path("spool");
    options.cluster = "lab";
    options.keeps_status = true;
    options.store.location = proxy.url_for(index);
  }

  void start() { delivery = std::make_unique<Delivery>(options, log.logger()); }

  // Each run has two GPUs.
  void send(int runs, const std::string& name = "train") {
    for (int i = 0; i < runs; ++i) {
      Run run = make_run(++sent, kMarchFirst, kMarchFirst + 60, "n1:0,2");
      run.job_name = name;
      delivery->append(run_facts_json(run));
    }
  }

  DeliveryStatus measure() const {
    DeliveryStatus measured;
    spool::Spool(options.spool).measure(measured);
    return measured;
  }

  void wait_until_drained() const {
    wait_until("the spool is drained", [&] {
      const DeliveryStatus measured = measure();
      return measured.backlog + measured.gpu_backlog == 0;
    });
  }

  void require_stored_once(uint32_t runs) const {
    wait_until_drained();
    require_equal(query_jobs(index, "[length, (map(.jobid) | unique | length)]"),
                  fmt::format("[{0},{0}]", runs));
    require_equal(query_gpu_documents(index, "length"), std::to_string(2 * runs));
  }

  Result command(const std::string& words) const {
    return gpuidx(
        fmt::format("{} --store {} --spool {}", words, options.store.location, options.spool));
  }
};

bool is_job_bulk(const Request& request) { return request.is_bulk() && request.is_for_job_index(); }

// A bulk reply that gives every document of the request the same error.
Answer refuse_items(const Request& request, int status, const std::string& type,
                    const std::string& reason) {
  const Strings items(
      lines_of(request.body).size() / 2,
      fmt::format(R"({{"create":{{"status":{},"error":{{"type":"{}","reason":"{}"}}}}}})", status,
                  type, reason));
  return {200, R"({"items":[)" + join(items, ",") + "]}"};
}

}  // namespace

Test(stored_delivery, no_wrong_answer_loses_or_doubles_a_record) {
  std::vector<Proxy::Rule> faults;
  for (const int status : {302, 307, 400, 401, 403, 404, 413, 429, 500, 502, 503}) {
    faults.emplace_back([status](const Request&) { return Answer{status, "<html>no</html>"}; });
  }
  for (const char* body :
       {"<html>Please log in</html>", "{}", R"({"items":[]})", R"({"items":[{"create":{"st)"}) {
    faults.emplace_back([body](const Request&) { return Answer{200, body}; });
  }
  faults.emplace_back([](const Request& request) {
    return Answer{200, Proxy::forward(request).body, true};
  });
  // A limit on shards would stop the other tests. stored_refusals has those that a server gives.
  faults.emplace_back([](const Request& request) {
    return refuse_items(request, 400, "validation_exception", "this action would add [2] shards");
  });

  Rig rig;
  rig.start();
  for (const Proxy::Rule& fault : faults) {
    // It strikes the job records and their GPU documents once each.
    const auto struck = std::make_shared<std::array<std::atomic<int>, 2>>();
    rig.proxy.set_rule([fault, struck](const Request& request) {
      const bool is_state = request.target.find("gpuidx-state") != std::string::npos;
      const bool strikes =
          request.is_bulk() && !is_state && (*struck)[request.is_for_job_index()]++ == 0;
      return strikes ? fault(request) : Proxy::forward(request);
    });
    rig.send(1);
    rig.wait_until_drained();
    require((*struck)[0] > 0 && (*struck)[1] > 0, "the fault was not injected");
  }
  rig.require_stored_once(faults.size());
  require_equal(rig.measure().set_aside + rig.measure().dropped, 0);
}

Test(stored_delivery, one_reply_is_decided_document_by_document) {
  Rig rig;
  // Job 2 is there already, and the index takes only numbers for a job's name, which 3's is not.
  output_of("curl -sf -XPUT -H 'Content-Type: application/json' " + rig.index +
            R"( -d '{"mappings":{"properties":{"job_name":{"type":"long"}}}}')");
  Run existing = make_run(2, kMarchFirst, kMarchFirst + 60, "n1:0,2");
  existing.job_name = "2";
  store_runs(rig.index, {existing});

  std::atomic<bool> refuses_4{true};
  std::atomic<bool> saw_all_four{false};
  rig.proxy.set_rule([&](Request request) {
    Strings lines = lines_of(request.body);
    if (!is_job_bulk(request) || !refuses_4 ||
        lines.back().find("\"jobid\":4,") == std::string::npos) {
      return Proxy::forward(request);
    }
    const std::string busy =
        R"({"create":{"status":429,"error":{"type":"rejected_execution_exception"}}})";
    if (lines.size() == 2) return Answer{200, R"({"items":[)" + busy + "]}"};
    lines.resize(lines.size() - 2);
    request.body = join(lines, "\n") + "\n";
    Answer answer = Proxy::forward(request);
    answer.body.insert(answer.body.rfind(']'), "," + busy);
    saw_all_four = lines.size() == 6 && answer.body.find("409") != std::string::npos;
    return answer;
  });
  // Spooled first, so that they go in one request.
  rig.options.configuration_error = "not yet";
  rig.start();
  for (const char* name : {"1", "2", "three", "4"}) rig.send(1, name);
  rig.delivery.reset();
  rig.options.configuration_error.clear();
  rig.start();
  wait_until("one is set aside", [&] { return rig.measure().set_aside == 1; });
  require(saw_all_four, "the four did not share a reply");
  rig.send(1, "5");
  wait_until("a later job flows",
             [&] { return query_jobs(rig.index, "map(.jobid) | sort") == "[1,2,5]"; });
  refuses_4 = false;
  rig.require_stored_once(4);

  require_equal(rig.command("status").status, 1);
  const std::string listing = rig.command("status --set-aside").out;
  require_contains(listing, "\n3 ");
  require_contains(listing, "failed to parse field [job_name]");
  require_equal(rig.command("status --replay").status, 1);
  output_of("sed -i 's/\"three\"/\"3\"/' " + rig.options.spool + "/set-aside/*");
  require_equal(rig.command("status --replay").out, "1 stored, 0 still set aside\n");
  rig.require_stored_once(5);
  rig.delivery.reset();
}

Test(stored_delivery, an_outage_is_logged_once_and_a_closed_index_is_waited_out) {
  Rig rig;
  rig.options.store.timeout_seconds = 1;
  rig.proxy.down();
  rig.start();
  rig.send(3);
  wait_until("it is logged",
             [&] { return rig.log.count("records wait in the spool: no answer from") == 1; });
  rig.proxy.up();
  rig.proxy.hang();
  wait_until("requests have timed out", [&] { return rig.proxy.requests() >= 3; });
  const Result status = rig.command("status --prometheus --critical 0");
  require_equal(status.status, 2);
  require_contains(status.out, "gpuidx_backlog_records{cluster=\"lab\"} 3\n");
  rig.proxy.heal();
  rig.require_stored_once(3);
  require_equal(rig.log.count("records wait in the spool"), 1);
  require_equal(rig.log.count("the store takes records again"), 1);

  output_of("curl -sf -XPOST " + rig.index + "/_close");
  rig.send(2);
  wait_until("they are put off",
             [&] { return !list_directory(rig.options.spool + "/retry").empty(); });
  output_of("curl -sf -XPOST " + rig.index + "/_open");
  rig.require_stored_once(5);

  // As on a login node, with no spool in sight.
  wait_until("the mark in the store says that all is well", [&] {
    refresh_opensearch();
    const Result login = gpuidx("status --json --store " + rig.index);
    return login.status == 0 && login.out.find("\"read_from\":\"store\"") != std::string::npos;
  });
  rig.proxy.down();
  require_equal(gpuidx("status --store " + rig.options.store.location).status, 2);
}

Test(stored_delivery, job_records_flow_past_a_refused_gpu_index_and_a_rebuild_catches_up) {
  Rig rig;
  rig.options.spool_max = 256 << 10;
  // A role made for the stock plugin: single documents into the job index, and nothing else.
  rig.proxy.set_rule([](const Request& request) {
    const bool allowed =
        request.is_for_job_index() && request.target.find("/_doc") != std::string::npos;
    return allowed ? Proxy::forward(request)
                   : Answer{403, R"({"error":{"type":"security_exception"}})"};
  });
  rig.start();
  while (rig.measure().gpu_dropped == 0) {
    rig.send(10, std::string(1000, 'x'));
    wait_until("the job records are stored", [&] { return rig.measure().backlog == 0; });
  }
  require_equal(query_jobs(rig.index, "length"), std::to_string(rig.sent));
  require_equal(query_gpu_documents(rig.index, "length"), "0");
  require_equal(rig.measure().dropped, 0);
  rig.delivery.reset();
  require_equal(
      gpuidx("jobs -nP -S 2026-03-01 --gpu n1:2 -o JobID --store " + rig.index + " | wc -l").out,
      std::to_string(rig.sent) + "\n");

  for (int twice = 0; twice < 2; ++twice) {
    require_equal(gpuidx("setup --rebuild --store " + rig.index).status, 0);
    require_equal(query_gpu_documents(rig.index, "length"), std::to_string(2 * rig.sent));
  }
}

Test(stored_delivery, job_index_only_touches_no_other_index) {
  Rig rig;
  rig.options.job_index_only = true;
  std::atomic<int> strays{0};
  rig.proxy.set_rule([&](const Request& request) {
    strays += request.is_for_job_index() ? 0 : 1;
    return Proxy::forward(request);
  });
  rig.start();
  rig.send(2);
  rig.wait_until_drained();
  rig.delivery.reset();
  require_equal(query_jobs(rig.index, "length"), "2");
  require_equal(strays.load(), 0);
}

Test(stored_delivery, a_hanging_gpu_index_holds_back_no_job_record) {
  Rig rig;
  rig.options.store.timeout_seconds = 3600;
  rig.proxy.set_rule([&](const Request& request) {
    return request.is_for_job_index() ? Proxy::forward(request) : rig.proxy.never_answer();
  });
  rig.start();
  for (int round = 1; round <= 3; ++round) {
    rig.send(1);
    wait_until(
        "the job record is stored", [&] { return rig.measure().backlog == 0; }, 50);
  }
  require_equal(rig.measure().gpu_backlog, 3);
  rig.proxy.heal();
  rig.require_stored_once(3);
}

Test(stored_delivery, a_size_limit_splits_requests_and_a_second_url_takes_over) {
  Rig rig;
  Proxy dead;
  dead.down();
  rig.options.store.location = dead.url_for(rig.index) + "," + rig.proxy.url_for(rig.index);
  rig.proxy.set_rule([](const Request& request) {
    return request.body.size() > 50000 ? Answer{413, ""} : Proxy::forward(request);
  });
  rig.start();
  rig.send(150);
  rig.send(1, std::string(60000, 'x'));
  rig.send(150);
  rig.require_stored_once(300);
  require_equal(rig.measure().set_aside, 1);
}

Test(stored_delivery, the_spool_keeps_to_its_bound_and_off_the_margin_and_counts_the_rest) {
  for (const bool by_margin : {false, true}) {
    Rig rig;
    if (by_margin) {
      make_directories(rig.options.spool);
      rig.options.store.keep_free = UINT64_MAX / 4;
    } else {
      rig.options.spool_max = 64 << 10;
    }
    rig.proxy.down();
    rig.start();
    rig.send(400);
    wait_until("every record waits or is counted as lost", [&] {
      const DeliveryStatus measured = rig.measure();
      return measured.backlog + measured.dropped == 400;
    });
    const DeliveryStatus measured = rig.measure();
    require_equal(measured.backlog > 50, !by_margin);
    require(std::stoi(output_of("cat " + rig.options.spool + "/new/* | wc -c")) <= 64 << 10,
            "over the bound");
    require_equal(rig.log.count(by_margin ? "(keep_free)" : "(spool_max)"), 1);
    const Result status = rig.command("status");
    require_equal(status.status, 2);
    require_contains(status.out, fmt::format("{} record(s) were lost", measured.dropped));
    if (by_margin) continue;

    rig.proxy.up();
    rig.wait_until_drained();
    // The oldest are kept. A late one may be too: each measuring returns what was claimed to spare.
    require_equal(query_jobs(rig.index, "map(.jobid) | [length, (unique | length), sort[50]]"),
                  fmt::format("[{0},{0},51]", measured.backlog));
    wait_until("there is room again", [&] {
      rig.send(1, "later");
      return query_jobs(rig.index, "any(.job_name == \"later\")") == "true";
    });
  }
}

}  // namespace gpuidx::test
