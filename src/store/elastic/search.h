#pragma once

#include <functional>
#include <string>

#include "base/error.h"
#include "store/elastic/client.h"
#include "store/elastic/query.h"

namespace gpuidx::elastic {

// The server answered, but not with a result.
class Refusal : public Error {
 public:
  Refusal(const std::string& message, Reply reply) : Error(message), reply(std::move(reply)) {}

  Reply reply;
};

// The member that an answer must have. Throws Error without it.
const json::Value& part_of(const json::Value& answer, std::string_view key);

using Hits = json::Value::Array;

// Searches of one index, alias or pattern. An answer that is not whole is an Error.
class Search {
 public:
  using PageVisitor = std::function<void(const Hits& hits)>;
  using BucketVisitor = std::function<void(const json::Value& bucket)>;

  Search(Client& client, std::string indices) : client_(client), indices_(std::move(indices)) {}

  const std::string& indices() const { return indices_; }

  // One request. `members` are the body's other members, as JSON text.
  json::Document ask(const Clause& query, std::string_view members) const;

  // A request for each query, two at a time. The answers are visited in order.
  void ask_each(const Clauses& queries, const std::string& members,
                const std::function<void(const json::Value&)>& visit) const;

  // Every hit, a page at a time, from one snapshot. `members` must name a sort.
  // With `reads_ahead`, the next page comes over a second connection while one is visited.
  void scroll(const Clause& query, std::string_view members, const PageVisitor& visit,
              bool reads_ahead = false) const;

  // Every distinct combination of the fields' values, which stand in a bucket's "key" under the
  // fields' names, null if absent. `aggregations` is a JSON object, computed for each bucket,
  // in which it makes `inner_buckets` more.
  void group(const Clause& query, const Strings& fields, std::string_view aggregations,
             const BucketVisitor& visit, size_t inner_buckets = 0) const;

  // The distinct searchable values of a text field.
  NameSet values_of(const Clause& query, const std::string& field,
                    const std::function<bool(const std::string&)>& is_wanted) const;

 private:
  std::string search_path() const;
  json::Document post(const std::string& path, const std::string& body) const;

  Client& client_;
  std::string indices_;
};

// The cheapest order for scroll().
constexpr std::string_view kUnsorted = R"("sort":["_doc"])";

}  // namespace gpuidx::elastic
