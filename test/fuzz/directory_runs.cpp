#include "store/directory/bytes.h"
#include "store/directory/run_codec.h"

namespace gpuidx::test {

// Two columns of the index, past their checksums: a dictionary, after its size, and the rows.
void fuzz_directory_runs(std::string_view input) {
  const std::string_view dictionary = directory::Cursor(input).text();
  const std::string_view rows = input.substr(dictionary.data() + dictionary.size() - input.data());
  const directory::RunDecoder decoder(dictionary, rows);
  Run run;
  for (size_t row = 0;; ++row) decoder.read(row, run);  // until the Error past the last
}

}  // namespace gpuidx::test
