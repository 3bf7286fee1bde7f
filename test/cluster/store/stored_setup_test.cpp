// Job indices and servers other than the plainest.

#include "support/check.h"
#include "support/delivered.h"
#include "support/odd_history.h"
#include "support/proxy.h"
#include "support/runs.h"
#include "support/store_oracle.h"

namespace gpuidx::test {
namespace {

// The URL of a data stream that does not exist yet, as a site's template would have it.
std::string new_stream_url() {
  std::string url = new_index_url();
  const std::string name = url.substr(url.rfind('/') + 1);
  const Answer answer =
      Proxy::forward({"PUT", "/_index_template/" + name,
                      fmt::format(R"({{"index_patterns":["{}"],"data_stream":{{}}}})", name)});
  require(answer.status == 200, answer.body);
  return url;
}

void require_history_in_stream(const std::string& url, const std::string& written_through) {
  OddHistory history(6);
  std::vector<Run> runs;
  std::vector<Run> copies;
  for (uint32_t i = 1; i <= 40; ++i) {
    runs.push_back(history.run(i));
    if (i % 3 == 0) copies.push_back(history.imported_copy(runs.back()));
  }
  runs[0].carried.push_back({"@timestamp", R"("2020-01-01T00:00:00")"});
  for (const auto* batch : {&copies, &runs, &runs}) store_runs(written_through, *batch);
  require_equal(query_jobs(url, R"([length, (map(select(."@timestamp" == ."@end")) | length)])"),
                "[40,39]");
  const auto reader = reader_of(url);
  require_same_runs(*reader, runs, {}, Detail::kWhole);
  for (int i = 0; i < 8; ++i) {
    const RunFilter filter = history.filter(runs);
    require_same_gpu_time(*reader, runs, filter, history.grouping(filter.window));
  }
}

}  // namespace

Test(stored_streams, the_job_index_can_be_a_data_stream) {
  const std::string url = new_stream_url();
  const Result setup = gpuidx("setup --store " + url);
  require(setup.status == 0, setup.err);
  require_equal(output_of("curl -sSf " + url +
                          "/_mapping | jq -c 'to_entries[] | "
                          "[.key[:4], .value.mappings.properties.gpu_ids.type]'"),
                R"([".ds-","keyword"])");
  require_history_in_stream(url, url);
}

Test(stored_streams, a_data_stream_needs_neither_setup_nor_bulks) {
  const std::string url = new_stream_url();
  Proxy proxy;
  proxy.set_rule([](const Request& request) {
    const bool is_denied =
        request.method == "PUT" || (request.is_bulk() && request.is_for_job_index());
    return is_denied ? Answer{403, "{}"} : Proxy::forward(request);
  });
  require_history_in_stream(url, proxy.url_for(url));
}

Test(stored_setup, keeps_fields_that_were_mapped_dynamically) {
  const std::string url = new_index_url();
  const std::string path = url.substr(url.rfind('/'));
  require_equal(Proxy::forward({"POST", path + "/_doc", R"({"gpu_alloc":[{"node":"n1"}]})"}).status,
                201);
  require_contains(gpuidx("setup --store " + url).out, "has mapped the GPU fields already");

  // Elasticsearch says that with status 500. Any other 500 is still a failure.
  Proxy proxy;
  proxy.set_rule([](const Request& request) {
    return request.is_for_job_index() ? Answer{500, "{}"} : Proxy::forward(request);
  });
  require_equal(gpuidx("setup --store " + proxy.url_for(url)).status, 1);
}

Test(stored_setup, leaves_replicas_to_a_serverless_server) {
  Proxy proxy;
  std::string installed;
  proxy.set_rule([&](const Request& request) {
    if (request.is_for_job_index()) return Proxy::forward(request);
    if (request.body.find("replicas") != std::string::npos) {
      return Answer{
          400,
          R"({"error":{"type":"illegal_argument_exception","reason":"Settings )"
          R"([index.auto_expand_replicas] are not available when running in serverless mode"}})"};
    }
    installed = request.body;
    // Checked by the server without replacing the template that other tests use.
    return Proxy::forward({"POST", "/_index_template/_simulate/gpuidx", request.body});
  });
  const Result result = gpuidx("setup --store " + proxy.url_for(new_index_url()));
  require(result.status == 0, result.err);
  require_contains(installed, "dynamic_templates");
}

}  // namespace gpuidx::test
