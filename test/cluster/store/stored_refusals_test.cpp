// What a real server says when it will not take a record, and what the writer makes of it.

#include "support/check.h"
#include "support/delivered.h"
#include "support/proxy.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

// A writer that has prepared its job index, which the test then changes behind its back.
class RefusingIndex {
 public:
  RefusingIndex() {
    StoreOptions options;
    options.location = url_;
    writer_ = open_writer(options);
    store_batch(*writer_, {to_record(make_run(1, kMarchFirst, kMarchFirst + 60, ""))});
  }

  // A method, a path and a body, in which INDEX stands for the index's name.
  void ask(const Strings& request) const {
    const auto filled = [&](std::string text) {
      for (size_t at = 0; (at = text.find("INDEX")) != std::string::npos;) {
        text.replace(at, std::string_view("INDEX").size(), url_.substr(url_.rfind('/') + 1));
      }
      return text;
    };
    const Answer answer = Proxy::forward({request[0], filled(request[1]), filled(request[2])});
    require(answer.status == 200, answer.body);
  }

  Receipt write(const Run& run) { return writer_->write({to_record(run)}).at(0); }
  const std::string& url() const { return url_; }

 private:
  const std::string url_ = new_index_url();
  std::unique_ptr<Writer> writer_;
};

Run run_with_new_field(const std::string& value) {
  Run run = make_run(2, kMarchFirst, kMarchFirst + 60, "");
  run.carried.push_back({"site_note", json::quote(value)});
  return run;
}

Strings setting(const std::string& name, const std::string& value) {
  return {"PUT", "/INDEX/_settings", fmt::format(R"({{"index.{}":{}}})", name, value)};
}

}  // namespace

Test(stored_refusals, a_fault_of_the_index_is_waited_out) {
  struct Case {
    std::string reason;
    std::vector<Strings> fault;
    Strings remedy;
  };
  const Strings removal = {"DELETE", "/INDEX", ""};
  const Case cases[] = {
      {"429 cluster_block_exception",  // as on a full disk
       {setting("blocks.read_only_allow_delete", "true")},
       setting("blocks.read_only_allow_delete", "null")},
      {"403 cluster_block_exception",
       {setting("blocks.write", "true")},
       setting("blocks.write", "null")},
      {"does not exist",
       {setting("default_pipeline", R"("gone")")},
       setting("default_pipeline", "null")},
      {"Limit of total fields",
       {setting("mapping.total_fields.limit", "5")},
       setting("mapping.total_fields.limit", "null")},
      {"400 strict_dynamic_mapping_exception",
       {{"PUT", "/INDEX/_mapping", R"({"dynamic":"strict"})"}},
       {"PUT", "/INDEX/_mapping", R"({"dynamic":true})"}},
      {"400 index_closed_exception", {{"POST", "/INDEX/_close", ""}}, {"POST", "/INDEX/_open", ""}},
      {"no write index",
       {removal, {"PUT", "/INDEX-1", R"({"aliases":{"INDEX":{"is_write_index":false}}})"}},
       {"PUT", "/INDEX-2", R"({"aliases":{"INDEX":{"is_write_index":true}}})"}},
      {"404 index_not_found_exception",
       {removal,
        {"PUT", "/_cluster/settings",
         R"({"persistent":{"action.auto_create_index":"-INDEX,+*"}})"}},
       {"PUT", "/_cluster/settings", R"({"persistent":{"action.auto_create_index":null}})"}},
      {"503 unavailable_shards_exception",
       {removal,
        {"PUT", "/INDEX?wait_for_active_shards=0",
         R"({"settings":{"index.routing.allocation.require._name":"nowhere"}})"}},
       setting("routing.allocation.require._name", "null")},
  };
  for (const Case& each : cases) {
    RefusingIndex index;
    for (const Strings& request : each.fault) index.ask(request);
    const Receipt refused = index.write(run_with_new_field("x"));
    index.ask(each.remedy);
    require_contains(refused.reason, each.reason);
    require(refused.verdict == Receipt::kRetry, refused.reason);
    wait_until("the record is taken after " + each.reason,
               [&] { return index.write(run_with_new_field("x")).verdict == Receipt::kStored; });
    require_equal(query_jobs(index.url(), "map(select(.jobid == 2).site_note)"), R"(["x"])");
  }
}

Test(stored_refusals, only_a_fault_of_the_document_rejects_it) {
  const std::pair<std::string, std::string> cases[] = {
      {"long", "three"},
      {"long", "data stream timestamp"},  // the reason quotes the value
      {"long", "Limit of total fields"},
      {"keyword", std::string(40000, 'x')},
      {"object", "x"},
  };
  for (const auto& [type, value] : cases) {
    RefusingIndex index;
    index.ask(
        {"PUT", "/INDEX/_mapping", R"({"properties":{"site_note":{"type":")" + type + R"("}}})"});
    const Receipt refused = index.write(run_with_new_field(value));
    require(refused.verdict == Receipt::kRejected, type + ": " + refused.reason);
  }
}

}  // namespace gpuidx::test
