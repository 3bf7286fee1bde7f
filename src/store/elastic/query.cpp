#include "store/elastic/query.h"

#include <fmt/core.h>

#include "base/json.h"

namespace gpuidx::elastic {
namespace {

constexpr size_t kDynamicKeywordLimit = 256;

Clause combined(const char* how, const Clauses& clauses) {
  return fmt::format(R"({{"bool":{{"{}":[{}]}}}})", how, join(clauses, ","));
}

std::string keyword_of(std::string_view field) { return fmt::format("{}.keyword", field); }

Clause time_range(std::string_view field, const char* comparison, Time time) {
  json::Builder out;
  return out.object().object("range").object(field).text(comparison, format_utc(time)).finish();
}

}  // namespace

Clause all_of(const Clauses& clauses) { return combined("filter", clauses); }

Clause any_of(const Clauses& clauses) {
  return clauses.empty() ? R"({"match_none":{}})" : combined("should", clauses);
}

Clause none_of(const Clauses& clauses) { return combined("must_not", clauses); }

Clause exists(std::string_view field) {
  return json::Builder().object().object("exists").text("field", field).finish();
}

Clause text_in(std::string_view field, const NameSet& names) {
  json::Builder out;
  out.object().object("terms");
  return out.texts(keyword_of(field), {names.begin(), names.end()}).finish();
}

Clause number_in(std::string_view field, const std::set<uint32_t>& numbers) {
  return json::Builder().object().object("terms").integers(field, numbers).finish();
}

Clause number_is(std::string_view field, double number) {
  return json::Builder().object().object("term").number(field, number).finish();
}

Clause id_in(const NameSet& ids) {
  return json::Builder().object().object("ids").texts("values", {ids.begin(), ids.end()}).finish();
}

Clause time_before(std::string_view field, Time time) { return time_range(field, "lt", time); }

Clause time_from(std::string_view field, Time time) { return time_range(field, "gte", time); }

Clause touching(const Window& window) {
  Clauses outside;
  if (window.from > 0) outside.push_back(time_before("@end", window.from));
  if (window.to < kEndOfTime) outside.push_back(time_from("@start", window.to + 1));
  return none_of(outside);
}

Clause unsearchable(std::string_view field) {
  return all_of({exists(field), none_of({exists(keyword_of(field))})});
}

bool can_search_for(const NameSet& names) {
  return names.size() <= kMaxTerms && std::all_of(names.begin(), names.end(), [](auto& name) {
           return !name.empty() && name.size() <= kDynamicKeywordLimit;
         });
}

Clause text_maybe_in(std::string_view field, const NameSet& names) {
  if (names.empty() || !can_search_for(names)) return all_of({});
  return any_of({text_in(field, names), unsearchable(field)});
}

}  // namespace gpuidx::elastic
