#include <cstdlib>

#include "record/run_json.h"
#include "store/directory/index_row.h"
#include "store/directory/run_codec.h"

namespace gpuidx::test {

// A line of a data file. A run that is read must come back from the index as it went in.
void fuzz_directory_lines(std::string_view input) {
  const bool is_usage = input.find("\"kind\"") != std::string_view::npos;
  const directory::IndexRow row =
      directory::read_index_row(is_usage ? Kind::kUsage : Kind::kRun, input);
  if (!row.run) return;
  std::string dictionary;
  std::string rows;
  directory::RunEncoder().add(*row.run, dictionary, rows);
  Run decoded;
  directory::RunDecoder(dictionary, rows).read(0, decoded);
  if (run_to_json(decoded) != run_to_json(*row.run)) std::abort();
}

}  // namespace gpuidx::test
