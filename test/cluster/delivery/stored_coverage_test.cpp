// What a search server's index vouches for when JobCompLoc changes.

#include "record/run_json.h"
#include "support/check.h"
#include "support/delivered.h"
#include "support/proxy.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

// Runs a sender until the index has its status, and returns its recording_since, as jq reads it.
Time recording_since(const Scratch& scratch, const std::string& location,
                     const std::string& index) {
  const Time started = next_second();
  DeliveryOptions options;
  options.spool = scratch.path("spool");
  options.cluster = "lab";
  options.keeps_status = true;
  options.store.location = location;
  const Delivery delivery(options, LogLines().logger());
  std::string since;
  wait_until("the index has a new status", [&] {
    since =
        run(fmt::format(R"(curl -s {}/gpuidx-state/_doc/{}:mark:lab:sender | jq '._source | )"
                        R"(select(."@seen" >= "{}") | .recording_since + "Z" | fromdate')",
                        opensearch_url(), index.substr(index.rfind('/') + 1), format_utc(started)))
            .out;
    return !since.empty() &&
           !run("grep published " + options.spool + "/destination.json").out.empty();
  });
  return std::stoll(since);
}

}  // namespace

Test(stored_coverage, another_address_of_an_index_keeps_its_time_and_another_index_starts_anew) {
  const Scratch scratch;
  const Proxy proxy;
  const std::string first = new_index_url();
  const std::string second = new_index_url();
  const Time began = recording_since(scratch, first, first);
  require_equal(recording_since(scratch, proxy.url_for(first), first), began);
  const Time changed = now();
  require(recording_since(scratch, second, second) > changed, "it has the first one's time");
}

Test(stored_coverage, a_sender_that_may_not_read_goes_by_the_address) {
  const Scratch scratch;
  Proxy proxy;
  proxy.set_rule([](const Request& request) {
    return request.method == "GET" ? Answer{403, "{}"} : Proxy::forward(request);
  });
  const std::string first = new_index_url();
  const std::string second = new_index_url();
  const Time began = recording_since(scratch, proxy.url_for(first), first);
  require_equal(recording_since(scratch, proxy.url_for(first), first), began);
  const Time changed = now();
  require(recording_since(scratch, proxy.url_for(second), second) > changed,
          "it has the first one's time");
}

}  // namespace gpuidx::test
