#include "base/text.h"

#include <ctime>

#include "base/utc.h"
#include "support/check.h"

namespace gpuidx::test {

Test(text, invalid_utf8_becomes_the_replacement_character) {
  require_equal(valid_utf8("a\xff"
                           "b"),
                "a\uFFFDb");
  require_equal(valid_utf8("\xc0\xaf"), "\uFFFD");      // overlong
  require_equal(valid_utf8("\xed\xa0\x80"), "\uFFFD");  // a surrogate
  require_equal(valid_utf8("end\xe2\x82"), "end\uFFFD");
  require_equal(valid_utf8("é€😀"), "é€😀");
}

Test(text, control_and_direction_codes_are_spelled_out) {
  require_equal(printable("a\x1b[2J\n\x7f\u009b\u2028é"), "a\\x1b[2J\\x0a\\x7f\\x9b\\u2028é");
}

Test(text, lists_split_outside_brackets_only) {
  require_equal(split_list("n[1,3], m2,,gpu:2(IDX:0,2)"), {"n[1,3]", "m2", "gpu:2(IDX:0,2)"});
}

Test(text, numbers_sort_by_value) {
  Strings names = {"n10", "n2", "m9", "n02", "n", "n1b"};
  std::sort(names.begin(), names.end(), natural_less);
  require_equal(names, {"m9", "n", "n02", "n1b", "n2", "n10"});
}

Test(text, the_stored_hash_is_fnv_1a) { require_equal(stable_hash("foobar"), 0x85944171f73967e8); }

Test(utc, agrees_with_the_c_library) {
  for (std::time_t time = 0; time <= kEndOfTime;
       time += time < 5000000000 ? 86399 * 3 : 999999937) {
    std::tm parts{};
    char expected[32];
    std::strftime(expected, sizeof expected, "%FT%T", gmtime_r(&time, &parts));
    require_equal(format_utc(time), expected);
  }
}

Test(utc, reads_and_writes_the_stock_spelling) {
  require_equal(format_utc(1234567890), "2009-02-13T23:31:30");
  for (const char* text :
       {"2009-02-13T23:31:30", "2009-02-13T23:31:30Z", "2009-02-13T23:31:30.250Z"}) {
    require_equal(parse_utc(text), 1234567890);
  }
  for (const char* text : {"", "Unknown", "2009-02-31T00:00:00", "2009-02-13T23:31:30+01:00"}) {
    require_equal(parse_utc(text), std::nullopt);
  }
}

}  // namespace gpuidx::test
