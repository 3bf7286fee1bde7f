#include "plugins/jobcomp/gpuidx/spool_line.h"

#include "support/check.h"

namespace gpuidx::test {

Test(spool_line, is_json_on_one_line_whatever_the_texts_hold) {
  SpoolLine line;
  for (int byte = 1; byte < 256; ++byte) {
    const std::string name = std::string("a{") + static_cast<char>(byte);
    line.start();
    line.text("name", name);
    const std::string_view bytes = line.finish();
    require_equal(bytes.find_first_of("\n\x1e"), std::string_view::npos);
    require_equal(json::text(json::parse(bytes), "name"), byte < 128 ? name : "a{\uFFFD");
  }
}

Test(spool_line, writes_numbers_times_and_objects) {
  SpoolLine line;
  line.start();
  line.number("low", INT64_MIN);
  line.time("unset", 0);
  line.open("inner");
  line.time("at", 86399);
  line.text("brace", "{");
  line.close();
  line.raw("none", "null");
  require_equal(
      std::string(line.finish()),
      R"({"low":-9223372036854775808,"inner":{"at":"1970-01-01T23:59:59","brace":"{"},"none":null})");
}

}  // namespace gpuidx::test
