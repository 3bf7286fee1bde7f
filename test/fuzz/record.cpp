#include "record/record.h"
#include "record/run_json.h"

namespace gpuidx::test {

void fuzz_record(std::string_view input) {
  const Record record = record_from_json(json::parse(valid_utf8(input)), "lab");
  if (!record.run) return;
  // What we write, we must read again.
  try {
    run_from_json(json::parse(record.json));
  } catch (const std::exception&) {
    std::abort();
  }
}

}  // namespace gpuidx::test
