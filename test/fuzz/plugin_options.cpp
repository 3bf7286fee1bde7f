#include "delivery/plugin_options.h"
#include "plugins/jobcomp/gpuidx/admin_comment.h"

namespace gpuidx::test {

void fuzz_plugin_options(std::string_view input) {
  const size_t cut = std::min(input.size(), input.find('\n'));
  read_plugin_options(
      {"lab", "/state", std::string(input.substr(0, cut)), std::string(input.substr(cut)), false});
  parse_settings_file(input);
  with_gpus_word(input, {}, true, [](const std::string& /*node*/) { return true; });
}

}  // namespace gpuidx::test
