#include "base/host_list.h"
#include "record/gpu.h"
#include "record/run_filter.h"

namespace gpuidx::test {

void fuzz_names(std::string_view input) {
  // Long ranges are valid, and only slow the search.
  if (std::count_if(input.begin(), input.end(), [](char c) { return c >= '0' && c <= '9'; }) > 8 ||
      input.empty())
    return;
  const std::string_view text = input.substr(1);
  if (input[0] == 'g') parse_gpus(text);
  if (input[0] == 'j') parse_job_selector(text);
  if (input[0] == 't') allocation_from_tres(text);
  if (input[0] == 'u') parse_utc(text);
  if (input[0] == 'h') fold_hosts(expand_hosts(text));
}

}  // namespace gpuidx::test
