#include "base/file.h"
#include "record/delivery_status.h"
#include "record/run_json.h"
#include "record/usage.h"
#include "store/elastic/client.h"
#include "store/elastic/documents.h"
#include "store/writer.h"
#include "support/check.h"
#include "support/cluster.h"
#include "support/odd_history.h"
#include "support/runs.h"
#include "support/store_oracle.h"

namespace gpuidx::test {
namespace {

// A job index of the test's own, with a way in that bypasses our writer.
class JobIndex {
 public:
  JobIndex() : client_(options()) {}

  StoreOptions options() const {
    StoreOptions options;
    options.location = url;
    options.timeout_seconds = 300;
    return options;
  }

  const std::string& name() const { return client_.address().job_index; }

  void request(const char* method, const std::string& path, const std::string& body = "") {
    const json::Document answer = client_.request(method, path, body).parsed();
    require(!json::boolean(answer, "errors").value_or(false), json::serialize(answer));
  }

  // As the stock plugin does: with random ids, into a dynamically mapped index.
  void add_stock(const Strings& documents) {
    std::string body;
    for (const std::string& document : documents) body += "{\"index\":{}}\n" + document + "\n";
    request("POST", "/" + name() + "/_bulk?refresh", body);
  }

  // As a writer that may not set mappings does.
  void add_unmapped(const std::string& index, const std::vector<elastic::Document>& documents) {
    std::string body;
    for (const elastic::Document& document : documents) {
      body += fmt::format("{{\"index\":{{\"_id\":{}}}}}\n{}\n", json::quote(document.id),
                          document.json);
    }
    request("POST", "/" + index + "/_bulk?refresh", body);
  }

  void add_unmapped(const std::string& index, const std::vector<Run>& runs) {
    std::vector<elastic::Document> documents;
    documents.reserve(runs.size());
    for (const Run& run : runs) documents.push_back(elastic::to_document(to_record(run), name()));
    add_unmapped(index, documents);
  }

  // By id, since _delete_by_query is in a module.
  void delete_where(const std::string& index, const std::string& query) {
    const std::string search = fmt::format("/{}/_search?q={}", index, elastic::url_escape(query));
    const json::Document found = client_.request("GET", search).parsed();
    require(!found["hits"]["hits"].Empty(), "nothing matches " + query);
    for (const json::Value& hit : found["hits"]["hits"].GetArray()) {
      request("DELETE", fmt::format("/{}/_doc/{}?refresh", index,
                                    elastic::url_escape(json::text(hit, "_id"))));
    }
  }

  const std::string url = new_index_url();

 private:
  elastic::Client client_;
};

Strings stock_samples(const std::string& release) {
  return lines_of(read_file(source_path("test/data/stock-" + release + ".ndjson")).value_or(""));
}

std::vector<Run> odd_runs(OddHistory& history, uint32_t count) {
  std::vector<Run> runs;
  for (uint32_t i = 0; i < count; ++i) runs.push_back(history.run(101 + i));
  return runs;
}

// Returns the mean part of the GPU time that the server summed.
double ask_at_random(Reader& reader, OddHistory& history, const std::vector<Run>& runs, int count) {
  size_t matched = 0;
  double summed = 0;
  for (int i = 0; i < count; ++i) {
    const RunFilter filter = i == 0 ? RunFilter() : history.filter(runs);
    matched +=
        require_same_runs(reader, runs, filter, i % 2 == 0 ? Detail::kWhole : Detail::kBrief);
    summed += require_same_gpu_time(reader, runs, filter, history.grouping(filter.window));
  }
  require(matched > runs.size(), "the filters match too little to tell");
  return summed / count;
}

Grouping by_gpu() {
  return {{Dimension::kCluster, Dimension::kNode, Dimension::kGpu}, {0, kEndOfTime}};
}

Strings describe_runs(Reader& reader, const RunFilter& filter) {
  Strings runs;
  reader.runs(filter, Detail::kBrief, [&](const Run& run) {
    runs.push_back(fmt::format("{} {} {} {} {}", run.cluster, run.jobid, run.state.name(),
                               run.source, run.elapsed()));
  });
  std::sort(runs.begin(), runs.end());
  return runs;
}

}  // namespace

Test(stored_reader, both_stores_equal_brute_force) {
  OddHistory history(2);
  const std::vector<Run> runs = odd_runs(history, 300);
  std::vector<Run> copies;
  std::vector<Record> usage;
  for (size_t i = 0; i < runs.size(); i += 3) {
    if (runs[i].is_first_hand()) copies.push_back(history.imported_copy(runs[i]));
    usage.push_back(history.usage(i));
  }
  const Scratch scratch;
  // Another store on the same server must not show through.
  store_runs(new_index_url(), odd_runs(history, 20));
  for (const std::string& location : {scratch.path(), new_index_url()}) {
    store_runs(location, copies);
    store_runs(location, runs);
    store_records(location, usage);
    const auto reader = reader_of(location);
    OddHistory questions(3);
    const double summed = ask_at_random(*reader, questions, runs, 60);
    require(location == scratch.path() || summed > 0.3, "the server sums only " + show(summed));
    for (int i = 0; i < 25; ++i) require_same_records(*reader, usage, questions.record_filter());
  }
}

Test(stored_reader, a_stock_index_without_gpu_documents_equals_brute_force) {
  JobIndex index;
  OddHistory history(4);
  std::vector<Run> runs = odd_runs(history, 200);
  const std::string stock = stock_samples("22.05").at(0);
  index.add_stock({stock});
  index.add_unmapped(index.name(), runs);
  index.add_stock(
      {R"({"cluster":"lab","tres_alloc":"gres/gpu=2","jobid":7,"nodes":"n[1-3]",)"
       R"("state":"FAILED","@start":"2026-03-02T00:00:00","@end":"2026-04-02T00:00:00"})"});
  index.delete_where(index.name(), "jobid:1");  // its mapping stays
  Run& old = runs.emplace_back();
  old.source = "stock";
  old.cluster = "lab";
  old.jobid = 7;
  old.nodes = "n[1-3]";
  old.state = State::kFailed;
  old.start = kMarchFirst + kDay;
  old.end = kMarchFirst + 32 * kDay;
  old.run_id = "lab_7_s1772409600";
  old.gpu_alloc.emplace(1).at(0).count = 2;
  old.carried = {{"tres_alloc", R"("gres/gpu=2")"}};
  require(ask_at_random(*reader_of(index.url), history, runs, 40) > 0.1, "nothing is summed");
}

Test(stored_reader, gpu_documents_count_only_where_they_are_complete) {
  JobIndex index;
  std::vector<Run> runs;
  for (uint32_t i = 0; i < 8; ++i) {
    const Time start = kMarchFirst + i / 2 * kDay;
    runs.push_back(make_run(1 + i, start, start + kHour, fmt::format("n1:{}", i)));
  }
  store_runs(index.url, runs);
  const auto reader = reader_of(index.url);
  require_near(require_same_gpu_time(*reader, runs, {}, by_gpu()), 1, 0);
  // One day loses a document and a record, so that its counts still agree.
  index.delete_where("gpuidx-gpus-2026.03", "jobid:3 AND job_index.keyword:" + index.name());
  require_near(require_same_gpu_time(*reader, runs, {}, by_gpu()), 6.0 / 8, 1e-9);
  index.delete_where(index.name(), "jobid:4");
  runs.erase(runs.begin() + 3);
  require_near(require_same_gpu_time(*reader, runs, {}, by_gpu()), 6.0 / 7, 1e-9);
}

Test(stored_reader, dynamically_mapped_fractions_lose_no_second) {
  JobIndex index;
  // Above 2^24 GPU-seconds, and a share that 24 bits do not hold.
  std::vector<Run> runs{make_run(1, kMarchFirst, kMarchFirst + 9000001, "n1:0-2"),
                        make_run(2, kMarchFirst, kMarchFirst + 9000001, "n2:0")};
  GpuHold& hold = runs[1].gpu_alloc.value().at(0);
  hold.gres = "shard";
  hold.share = 1.0 / 3;
  index.add_unmapped(index.name(), runs);
  std::vector<elastic::Document> documents;
  for (const Run& run : runs) {
    elastic::for_each_gpu_document(run, index.name(),
                                   [&](auto each) { documents.push_back(each); });
  }
  const std::string gpu_index = "gpuidx-gpus-" + index.name();
  index.request("PUT", "/" + gpu_index,
                R"({"mappings":{"properties":{"@start":{"type":"date"},"@end":{"type":"date"},)"
                R"("share":{"type":"float"},"gpu_seconds":{"type":"float"}}}})");
  index.add_unmapped(gpu_index, documents);
  const auto reader = reader_of(index.url);
  require_near(require_same_gpu_time(*reader, runs, {}, by_gpu()), 1, 1e-12);
  require_near(require_same_gpu_time(*reader, runs, {}, {{}, {0, kEndOfTime}}), 1, 1e-12);
}

Test(stored_reader, a_sites_own_mapping_of_dates_changes_no_answer) {
  for (const std::string date :
       {R"({"type":"date","format":"yyyy-MM-dd'T'HH:mm:ss"})",
        R"({"type":"date","format":"strict_date_time_no_millis||date_optional_time"})",
        R"({"type":"date","format":"epoch_second||date_optional_time"})",
        R"({"type":"date_nanos"})"}) {
    JobIndex index;
    index.request(
        "PUT", "/" + index.name(),
        fmt::format(R"({{"mappings":{{"properties":{{"@start":{0},"@end":{0}}}}}}})", date));
    // So many that the sum of their times lies after the year 9999.
    std::vector<Run> runs;
    for (uint32_t i = 0; i < 400; ++i) {
      const Time start = kMarchFirst + i * Time{300};
      runs.push_back(make_run(1 + i, start, start + kHour, fmt::format("n1:{}", i % 8)));
    }
    store_runs(index.url, runs);
    const auto reader = reader_of(index.url);
    RunFilter filter;
    filter.window = {kMarchFirst + kHour, kMarchFirst + 2 * kDay};
    const std::vector<Time> edges = {filter.window.from, kMarchFirst + kDay, filter.window.to};
    require_same_runs(*reader, runs, filter, Detail::kBrief);
    require_near(require_same_gpu_time(*reader, runs, filter, {{}, edges}), 1, 1e-9);
    require_same_gpu_time(*reader, runs, filter, {by_gpu().by, edges});
  }
}

Test(stored_reader, stock_documents_are_read_in_place_and_once) {
  for (const char* release : {"22.05", "24.11"}) {
    JobIndex index;
    Strings samples = stock_samples(release);
    index.add_stock(samples);
    samples.emplace_back(R"({"jobid":99,"@end":"2026-12-25T11:00:00"})");
    index.add_stock(samples);  // as after a crash
    Strings warnings;
    const auto reader = reader_of(index.url, &warnings);
    require_equal(describe_runs(*reader, {}).size(), 11);
    require_equal(warnings.size(), 1);
    require_contains(warnings[0], "\"state\" is missing");

    DeliveryStatus mark;
    mark.cluster = "lab";
    mark.recording_since = kMarchFirst;
    store_records(index.url, {to_record(mark)});
    RunFilter filter;
    filter.clusters = {"lab"};
    filter.nodes = {"n3"};
    require_equal(describe_runs(*reader, filter), {"lab 7 RESIZING stock 4"});
    filter.nodes = {};
    filter.states = {"REQUEUED"};
    require_equal(describe_runs(*reader, filter).size(), 1);

    const Time start = json::time(json::parse(samples[0]), "@start");
    Run own = make_run(1, start, start + 2, "n1:0");
    own.state = State::kFailed;
    store_runs(index.url, {own});
    filter.states = {};
    filter.jobs = {parse_job_selector("1")};
    require_equal(describe_runs(*reader, filter), {"lab 1 FAILED plugin 2"});
    filter.states = {"COMPLETED"};
    require_equal(describe_runs(*reader, filter), {});
  }
}

Test(stored_reader, a_resized_stock_run_starts_at_the_resize_before_it) {
  JobIndex index;
  const auto resized = [](const char* nodes, const char* end) {
    return fmt::format(
        R"({{"jobid":5,"cluster":"lab","state":"RESIZING","nodes":"{0}","@queue_wait":0,)"
        R"("@eligible":"2026-03-01T00:00:00","@start":"{1}","@end":"{1}"}})",
        nodes, end);
  };
  index.add_stock(
      {resized("n[1-2]", "2026-03-01T00:05:00"), resized("n[1-3]", "2026-03-01T00:01:00")});
  RunFilter between;
  between.window = {kMarchFirst + 100, kMarchFirst + 110};
  require_equal(describe_runs(*reader_of(index.url), between), {"lab 5 RESIZING stock 240"});
}

Test(stored_reader, copies_behind_an_alias_count_once) {
  JobIndex index;
  OddHistory history(5);
  const std::vector<Run> runs = odd_runs(history, 60);
  std::vector<Run> before_rollover(runs.begin(), runs.begin() + 30);
  for (size_t i = 20; i < 30; ++i) {
    if (runs[i].is_first_hand()) before_rollover[i] = history.imported_copy(runs[i]);
  }
  for (const char* suffix : {"-000001", "-000002"}) {
    index.request("PUT", "/" + index.name() + suffix,
                  fmt::format(R"({{"aliases":{{"{}":{{}}}},"mappings":{{"properties":)"
                              R"({{"job_name":{{"type":"keyword"}}}}}}}})",
                              index.name()));
  }
  index.add_unmapped(index.name() + "-000001", before_rollover);
  index.add_unmapped(index.name() + "-000002", std::vector<Run>(runs.begin() + 10, runs.end()));
  std::vector<Record> records;
  records.reserve(runs.size());
  for (const Run& run : runs) records.push_back(to_record(run));
  open_writer(index.options())->write_gpu_documents(records);
  refresh_opensearch();
  require(ask_at_random(*reader_of(index.url), history, runs, 15) > 0, "nothing is summed");
}

Test(stored_reader, nothing_is_cut_at_a_page_of_hits_or_buckets) {
  JobIndex index;
  constexpr uint32_t kRuns = 16100;
  Strings documents;
  for (uint32_t i = 1; i <= kRuns; ++i) {
    documents.push_back(fmt::format(
        R"({{"gpuidx_format":1,"jobid":{0},"username":"u{0}","state":"FAILED","nodes":"n1",)"
        R"("@start":"2026-03-01T00:00:00","@end":"2026-03-01T00:00:01","elapsed":1,)"
        R"("gpu_count":1,"gpu_tres":"gres/gpu=1"}})",
        i));
  }
  index.add_stock(documents);
  const auto reader = reader_of(index.url);
  std::set<uint32_t> jobids;
  reader->runs({}, Detail::kBrief, [&](const Run& run) { jobids.insert(run.jobid); });
  require_equal(jobids.size(), kRuns);
  NameSet users;
  reader->gpu_time(
      {}, {{Dimension::kUser}, {0, kEndOfTime}},
      [&](const GpuTime& sum) { users.insert(sum.name(Dimension::kUser)); },
      [](const Run& /*run*/) { require(false, "a run is not summed"); });
  require_equal(users.size(), kRuns);
  index.request("DELETE", "/" + index.name());
}

Test(stored_reader, the_extent_of_usage_is_that_of_its_own_job_index) {
  const JobIndex ours;
  const JobIndex other;
  const auto store_usage = [](const JobIndex& index, Time start, Time end) {
    store_batch(*open_writer(index.options()),
                {to_record(Usage{"lab", 1, "ann", {"n1", 0}, "GPU-1", start, end})});
    refresh_opensearch();
  };
  store_usage(other, kMarchFirst - kDay, kMarchFirst + 90 * kDay);
  const Window none = reader_of(ours.url)->usage_extent();
  require(none.from > none.to, "it has an extent without usage");
  store_usage(ours, kMarchFirst + 40 * kDay, kMarchFirst + 41 * kDay);
  store_usage(ours, kMarchFirst + 2 * kDay, kMarchFirst + 50 * kDay);
  store_usage(ours, kMarchFirst + 1, kMarchFirst + kHour);
  const Window extent = reader_of(ours.url)->usage_extent();
  require_equal(extent.from, kMarchFirst + 1);
  require_equal(extent.to, kMarchFirst + 50 * kDay);
}

Test(stored_reader, a_node_with_more_usage_than_one_request_takes_is_summed_whole) {
  const JobIndex index;
  constexpr int kRecords = 20002;
  std::vector<Record> records;
  for (Time start = kMarchFirst; start < kMarchFirst + kRecords * kMinute; start += kMinute) {
    Usage usage{"lab", 1, "ann", {"n1", 0}, "GPU-1", start, start + kMinute};
    std::tie(usage.sampled_seconds, usage.idle_seconds, usage.util_mean) = std::tuple(60, 0, 80);
    records.push_back(to_record(usage));
  }
  store_batch(*open_writer(index.options()), records);
  refresh_opensearch();
  std::vector<int> minutes;
  reader_of(index.url)->usage_sums(
      {}, {{}, kEndOfTime - 1},
      [&](const Usage& sum) {
        minutes.push_back(static_cast<int>(sum.sampled_seconds.value_or(0) / kMinute));
      },
      [](const json::Value& /*record*/) { require(false, "a record is not summed"); });
  require_equal(minutes.size(), 2U);
  for (const int half : minutes) require_equal(half, kRecords / 2);
}

Test(stored_reader, a_missing_job_index_is_an_error) {
  const auto reader = reader_of(new_index_url());
  require_error([&] { describe_runs(*reader, {}); }, "no such index");
  require_error([&] { require_same_gpu_time(*reader, {}, {}, by_gpu()); }, "no such index");
  for (const Kind kind : {Kind::kUsage, Kind::kMark}) {
    reader->records(kind, {}, [](const json::Value& /*record*/) { require(false, "a record"); });
  }
}

}  // namespace gpuidx::test
