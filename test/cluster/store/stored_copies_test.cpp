// Which of several copies of a run counts.

#include <atomic>

#include "support/check.h"
#include "support/delivered.h"
#include "support/proxy.h"
#include "support/runs.h"
#include "support/store_oracle.h"

namespace gpuidx::test {
namespace {

Run copy_from(const char* source, const char* gpus, Time length = kHour) {
  Run run = make_run(1, kMarchFirst, kMarchFirst + length, gpus);
  run.source = source;
  return run;
}

void require_counts(const std::string& location, const Run& run) {
  const auto reader = reader_of(location);
  require_same_runs(*reader, {run}, {}, Detail::kWhole);
  require_same_gpu_time(
      *reader, {run}, {},
      {{Dimension::kCluster, Dimension::kNode, Dimension::kGpu}, {0, kEndOfTime}});
}

std::string gpu_documents_of(const std::string& url) {
  return query_gpu_documents(url,
                             R"jq(map("\(.gpu_id)=\(.gpu_seconds | floor)") | sort | join(" "))jq");
}

}  // namespace

Test(stored_copies, the_last_import_counts_until_a_first_hand_run_comes) {
  const Run first = copy_from("sacct", "n1:0,1", 10);
  const Run second = copy_from("stock", "n1:1,2", 20);
  const Run without_gpus = copy_from("sacct", "", 30);
  const Run own = copy_from("plugin", "n1:2,3", 40);
  const std::tuple<std::vector<Run>, const Run&, const char*> steps[] = {
      {{first}, first, "n1_gpu0=10 n1_gpu1=10"},
      {{second}, second, "n1_gpu1=20 n1_gpu2=20"},
      {{second}, second, "n1_gpu1=20 n1_gpu2=20"},
      {{first, without_gpus}, without_gpus, ""},
      {{first, second}, second, "n1_gpu1=20 n1_gpu2=20"},
      {{first, own, second}, own, "n1_gpu2=40 n1_gpu3=40"},
      {{first}, own, "n1_gpu2=40 n1_gpu3=40"},
  };
  const Scratch scratch;
  const std::string url = new_index_url();
  for (const auto& [batch, counts, documents] : steps) {
    for (const std::string& location : {scratch.path(), url}) {
      store_runs(location, batch);
      require_counts(location, counts);
    }
    require_equal(gpu_documents_of(url), documents);
  }
}

Test(stored_copies, an_import_does_not_replace_a_first_hand_run_that_came_meanwhile) {
  for (const bool refuses_bulks : {false, true}) {
    const std::string url = new_index_url();
    store_runs(url, {copy_from("sacct", "")});
    const Run own = copy_from("plugin", "n1:3");
    Proxy proxy;
    std::atomic<bool> has_come = false;
    proxy.set_rule([&](const Request& request) {
      if (refuses_bulks && request.is_bulk()) return Answer{403, "{}"};
      Answer answer = Proxy::forward(request);
      if (ends_with(request.target, "/_mget") && !has_come.exchange(true)) store_runs(url, {own});
      return answer;
    });
    store_runs(proxy.url_for(url), {copy_from("sacct", "n1:0")});
    require_counts(url, own);
    require_equal(gpu_documents_of(url), "n1_gpu3=3600");
  }
}

Test(stored_copies, gpu_documents_that_cannot_be_deleted_change_no_answer) {
  const std::string url = new_index_url();
  store_runs(url, {copy_from("sacct", "n1:0", 10)});
  Proxy proxy;
  proxy.set_rule([](const Request& request) {
    return starts_with(request.body, R"({"delete")") ? Answer{403, "{}"} : Proxy::forward(request);
  });
  const Run own = copy_from("plugin", "n1:0", 20);
  store_runs(proxy.url_for(url), {own});
  require_equal(gpu_documents_of(url), "n1_gpu0=10");
  require_counts(url, own);
}

Test(stored_copies, the_same_rules_hold_across_a_rollover) {
  const std::string url = new_index_url();
  const std::string curl = "curl -sSf -H 'Content-Type: application/json' ";
  output_of(
      fmt::format(R"({} -XPUT {}-000001 -d '{{"aliases":{{"{}":{{"is_write_index":true}}}}}}')",
                  curl, url, url.substr(url.rfind('/') + 1)));
  store_runs(url, {copy_from("sacct", "n1:0")});
  output_of(curl + "-XPOST " + url + "/_rollover");
  for (const Run& run : {copy_from("sacct", "n1:1"), copy_from("plugin", "n1:2")}) {
    store_runs(url, {run});
    require_counts(url, run);
  }
  output_of(curl + "-XPOST " + url + "/_rollover");
  store_runs(url, {copy_from("sacct", "n1:3")});
  require_counts(url, copy_from("plugin", "n1:2"));
}

}  // namespace gpuidx::test
