#include "record/census.h"

namespace gpuidx::test {

void fuzz_census(std::string_view input) {
  const json::Document record = json::parse(input);
  const std::string kind = json::text(record, "kind");
  if (kind == "capacity") to_record(capacity_from_json(record));
  if (kind == "census") to_record(census_series_from_json(record));
  if (kind == "holder") to_record(holder_from_json(record));
}

}  // namespace gpuidx::test
