#include <atomic>

#include "base/error.h"
#include "support/check.h"
#include "support/cluster.h"
#include "support/proxy.h"
#include "support/runs.h"
#include "support/store_oracle.h"

namespace gpuidx::test {
namespace {

using Spoiler = std::function<void(Answer&)>;

Spoiler replacing(const std::string& old_text, const std::string& new_text) {
  return [=](Answer& answer) {
    const size_t at = answer.body.find(old_text);
    if (at != std::string::npos) answer.body.replace(at, old_text.size(), new_text);
  };
}

Answer refusal() { return {403, R"({"error":{"type":"security_exception","reason":"no"}})"}; }

std::vector<Run> two_runs() {
  return {make_run(1, kMarchFirst, kMarchFirst + kHour, "n1:0"),
          make_run(2, kMarchFirst, kMarchFirst + kDay, "n1:1,n2:0")};
}

const Grouping kByNode{{Dimension::kCluster, Dimension::kNode}, {0, kEndOfTime}};

}  // namespace

Test(stored_reader_faults, a_half_answer_is_an_error_or_made_up_for) {
  const std::string url = new_index_url();
  store_runs(url, two_runs());
  Proxy proxy;
  const auto reader = reader_of(proxy.url_for(url));
  const Spoiler spoilers[] = {
      replacing(R"("failed":0)", R"("failed":1)"),
      replacing(R"("timed_out":false)", R"("timed_out":true)"),
      [](Answer& answer) { answer.body.resize(answer.body.size() / 2); },
      [](Answer& answer) { answer.body = "<html>Sign in</html>"; },
      [](Answer& answer) { answer.body = "{}"; },
      [](Answer& answer) { answer.status = 500; },
  };
  // Each request of one answer is spoiled in turn.
  for (const Spoiler& spoil : spoilers) {
    for (int victim = 0;; ++victim) {
      std::atomic<int> searches = 0;
      std::atomic<bool> has_other_source = false;
      proxy.set_rule([&](const Request& request) {
        Answer answer = Proxy::forward(request);
        // A 503 is another test's new index, and is asked again.
        if (request.method == "POST" && answer.status != 503 && searches++ == victim) {
          spoil(answer);
          has_other_source = request.body.find(R"("jobids")") != std::string::npos;
        }
        return answer;
      });
      std::string failure;
      try {
        require_same_gpu_time(*reader, two_runs(), {}, kByNode);
      } catch (const Error& error) {
        failure = error.what();
      }
      proxy.heal();
      require(failure.empty() != (searches > victim && !has_other_source),
              fmt::format("request {} of {} was spoiled, and the error was: {}", victim,
                          searches.load(), failure));
      if (searches <= victim) break;
    }
  }
}

Test(stored_reader_faults, a_search_that_needed_no_more_hits_is_whole) {
  const std::string url = new_index_url();
  store_runs(url, two_runs());
  Proxy proxy;
  proxy.set_rule([](const Request& request) {
    Answer answer = Proxy::forward(request);
    replacing(R"("timed_out":false)", R"("timed_out":false,"terminated_early":true)")(answer);
    return answer;
  });
  const auto reader = reader_of(proxy.url_for(url));
  require_equal(require_same_runs(*reader, two_runs(), {}, Detail::kBrief), 2);
  require_near(require_same_gpu_time(*reader, two_runs(), {}, kByNode), 1, 0);
}

Test(stored_reader_faults, a_shard_that_is_still_starting_is_waited_for) {
  const std::string url = new_index_url();
  store_runs(url, two_runs());
  Proxy proxy;
  std::atomic<int> requests = 0;
  proxy.set_rule([&](const Request& request) {
    const Answer starting{503, R"({"error":{"type":"search_phase_execution_exception"}})"};
    return requests++ < 2 ? starting : Proxy::forward(request);
  });
  require_same_runs(*reader_of(proxy.url_for(url)), two_runs(), {}, Detail::kBrief);
}

Test(stored_reader_faults, a_scroll_that_ends_early_is_an_error) {
  const std::string url = new_index_url();
  store_runs(url, two_runs());
  Proxy proxy;
  proxy.set_rule([](const Request& request) {
    Answer answer = Proxy::forward(request);
    replacing(R"("total":{"value":2)", R"("total":{"value":3)")(answer);
    return answer;
  });
  require_error([&] { require_same_runs(*reader_of(proxy.url_for(url)), {}, {}, Detail::kBrief); },
                "after 2 of 3");
}

Test(stored_reader_faults, a_role_for_the_job_index_alone_gets_its_answers) {
  const std::string url = new_index_url();
  store_runs(url, two_runs());
  Proxy proxy;
  proxy.set_rule([](const Request& request) {
    return starts_with(request.target, "/gpuidx-") ? refusal() : Proxy::forward(request);
  });
  Strings warnings;
  const auto reader = reader_of(proxy.url_for(url), &warnings);
  require_near(require_same_gpu_time(*reader, two_runs(), {}, kByNode), 0, 0);
  reader->records(Kind::kUsage, {}, {});
  require_equal(warnings.size(), 1);
  require_contains(warnings[0], "usage records are left out");

  proxy.set_rule([](const Request& /*request*/) { return refusal(); });
  require_error([&] { reader->runs({}, Detail::kBrief, {}); }, "security_exception");
  proxy.down();
  require_error([&] { reader->records(Kind::kUsage, {}, {}); }, "127.0.0.1");
}

}  // namespace gpuidx::test
