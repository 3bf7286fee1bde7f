#include "base/json.h"

#include <random>

#include "support/check.h"

namespace gpuidx::test {

Test(json, any_bytes_come_back_as_valid_text_on_one_line) {
  std::mt19937 random(2);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes(random() % 12, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    const std::string line = json::Builder().object().text("a", bytes).text("b", "kept").finish();
    require(std::none_of(line.begin(), line.end(), [](unsigned char c) { return c < 0x20; }), line);
    const json::Document parsed = json::parse(line);
    require_equal(json::text(parsed, "b"), "kept");
    require_equal(json::text(parsed, "a") + "....", valid_utf8(bytes + "...."));
  }
}

Test(json, fractions_keep_their_point_and_their_value) {
  require_equal(json::Builder().object().number("a", 3).finish(), R"({"a":3.0})");
  const std::string third = json::Builder().object().number("a", 1.0 / 3).finish();
  require_equal(json::number(json::parse(third), "a"), 1.0 / 3);
}

Test(json, errors_name_the_cause) {
  require_error([] { json::parse("{\"a\":"); }, "not JSON at byte 6");
  require_error([] { json::parse(std::string("{}\0x", 4)); }, "NUL");
  require_error([] { json::parse(std::string(1000000, '[')); }, "nested more than 64 deep");
  require_error([] { json::integer(json::parse(R"({"jobid":"7"})"), "jobid"); },
                R"("jobid" must be a whole number, not "7")");
}

Test(json, refuses_more_values_than_its_limit) {
  require_equal(json::parse("[1,2,3]", 5).Size(), 3);
  for (const char* text : {"[1,2,3,4]", R"({"a":null,"b":true})", R"([[],{},"",[]])"}) {
    require_error([&] { json::parse(text, 5); }, "JSON of 5 values or more");
  }
}

}  // namespace gpuidx::test
