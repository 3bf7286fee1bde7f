#include "store/elastic/search.h"

#include <future>
#include <memory>
#include <thread>

namespace gpuidx::elastic {
namespace {

constexpr int kHitsPerPage = 2000;
constexpr size_t kBucketsPerPage = 48000;  // the server's limit is 65,535
// Long enough for a reader who pipes the answer into a pager.
constexpr const char* kScrollLife = "10m";
constexpr const char* kScrollPath = "/_search/scroll";
constexpr int kShardRetries = 8;
constexpr std::chrono::milliseconds kShardPause(250);

bool lacks_shards(const Reply& reply) {
  return reply.is(503, "search_phase_execution_exception") && !reply.is(503, "too_many_buckets");
}

void give_back(Client& client, const std::string& scroll_id) {
  if (scroll_id.empty()) return;
  try {
    client.request("DELETE", kScrollPath,
                   json::Builder().object().text("scroll_id", scroll_id).finish());
  } catch (const Error&) {
    // It expires by itself.
  }
}

void require_whole(const json::Value& answer, const std::string& server) {
  const json::Value& shards = part_of(answer, "_shards");
  const int64_t total = json::integer(shards, "total").value_or(0);
  const int64_t successful = json::integer(shards, "successful").value_or(0);
  if (json::integer(shards, "failed").value_or(0) > 0 || successful < total) {
    const auto failures = json::array(shards, "failures");
    const json::Value* reason = failures.Empty() ? nullptr : json::find(failures[0], "reason");
    fail("{} gave a partial answer, from {} of {} shards{}", server, successful, total,
         reason != nullptr ? ": " + describe_error(*reason) : "");
  }
  // "terminated_early" says nothing: servers set it when they skip work that no answer needs.
  if (json::boolean(answer, "timed_out").value_or(false)) {
    fail("{} gave a partial answer: the search was cut short", server);
  }
}

}  // namespace

const json::Value& part_of(const json::Value& answer, std::string_view key) {
  const json::Value* part = json::find(answer, key);
  if (part == nullptr) fail("the search server's answer lacks \"{}\"", key);
  return *part;
}

// Caching costs a fifth of an answer's time, and a week's sums would evict what others use.
std::string Search::search_path() const {
  return fmt::format("/{}/_search?allow_partial_search_results=false&request_cache=false",
                     url_escape(indices_));
}

json::Document Search::post(const std::string& path, const std::string& body) const {
  Reply reply = client_.request("POST", path, body);
  // A new month's index has no shard for a moment. A scroll cannot be asked for a page twice.
  for (int retry = 0; retry < kShardRetries && lacks_shards(reply) && path != kScrollPath;
       ++retry) {
    std::this_thread::sleep_for(kShardPause);
    reply = client_.request("POST", path, body);
  }
  if (!reply.is_ok()) {
    throw Refusal(fmt::format("cannot search {}: {}", indices_, reply.describe()), reply);
  }
  json::Document answer = reply.parsed();
  require_whole(answer, reply.server);
  return answer;
}

json::Document Search::ask(const Clause& query, std::string_view members) const {
  return post(search_path(),
              fmt::format(R"({{"track_total_hits":false,"query":{},{}}})", query, members));
}

void Search::ask_each(const Clauses& queries, const std::string& members,
                      const std::function<void(const json::Value&)>& visit) const {
  if (queries.empty()) return;
  if (queries.size() == 1) return visit(ask(queries[0], members));
  Client clients[] = {Client(client_.options()), Client(client_.options())};
  std::future<json::Document> answers[2];
  for (size_t next = 0; next < queries.size() + 2; ++next) {
    std::future<json::Document>& answer = answers[next % 2];
    const json::Document earlier = answer.valid() ? answer.get() : json::Document();
    if (next < queries.size())
      answer = std::async(std::launch::async, [&, next] {
        return Search(clients[next % 2], indices_).ask(queries[next], members);
      });
    if (!earlier.IsNull()) visit(earlier);
  }
}

void Search::scroll(const Clause& query, std::string_view members, const PageVisitor& visit,
                    bool reads_ahead) const {
  // A server keeps only 500 scrolls open, so each is given back, also after an error.
  std::string id;
  const std::shared_ptr<void> guard(nullptr, [&](void* /*nothing*/) { give_back(client_, id); });
  json::Document page =
      post(fmt::format("{}&scroll={}", search_path(), kScrollLife),
           fmt::format(R"({{"size":{},"query":{},{}}})", kHitsPerPage, query, members));
  id = json::text(page, "_scroll_id");
  const auto total = json::integer(part_of(part_of(page, "hits"), "total"), "value");
  if (!total) fail("the search server's answer lacks the number of hits");
  std::optional<Client> second;
  for (int64_t received = 0; received < *total;) {
    const size_t count = json::array(part_of(page, "hits"), "hits").Size();
    if (count == 0) fail("the search of {} ended after {} of {} hits", indices_, received, *total);
    received += count;
    if (received >= *total) return visit(page["hits"]["hits"].GetArray());
    if (reads_ahead && !second) second.emplace(client_.options());
    const std::string body =
        json::Builder().object().text("scroll", kScrollLife).text("scroll_id", id).finish();
    auto next = std::async(second ? std::launch::async : std::launch::deferred, [&] {
      return Search(second ? *second : client_, indices_).post(kScrollPath, body);
    });
    visit(page["hits"]["hits"].GetArray());
    page = next.get();
    if (json::find(page, "_scroll_id") != nullptr) id = json::text(page, "_scroll_id");
  }
}

void Search::group(const Clause& query, const Strings& fields, std::string_view aggregations,
                   const BucketVisitor& visit, size_t inner_buckets) const {
  const size_t page_size = kBucketsPerPage / std::max<size_t>(3, 1 + inner_buckets);
  for (std::string after;;) {
    json::Builder out;
    out.object().object("groups").raw("aggs", aggregations).object("composite");
    out.integer("size", page_size);
    if (!after.empty()) out.raw("after", after);
    out.array("sources");
    for (const std::string& field : fields) {
      out.object().object(field).object("terms").text("field", field);
      out.boolean("missing_bucket", true).end().end().end();
    }
    const json::Document page = ask(query, R"("size":0,"aggs":)" + out.finish());
    // A pattern that matches no index gives no aggregations at all.
    if (json::integer(part_of(page, "_shards"), "total") == 0) return;
    const json::Value& groups = part_of(part_of(page, "aggregations"), "groups");
    part_of(groups, "buckets");
    const auto buckets = json::array(groups, "buckets");
    for (const json::Value& bucket : buckets) visit(bucket);
    if (buckets.Size() < page_size) return;
    after = json::serialize(part_of(groups, "after_key"));
  }
}

NameSet Search::values_of(const Clause& query, const std::string& field,
                          const std::function<bool(const std::string&)>& is_wanted) const {
  const std::string keyword = field + ".keyword";
  NameSet values;
  group(query, {keyword}, "{}", [&](const json::Value& bucket) {
    std::string value = json::text(part_of(bucket, "key"), keyword);
    if (!value.empty() && is_wanted(value)) values.insert(std::move(value));
  });
  return values;
}

}  // namespace gpuidx::elastic
