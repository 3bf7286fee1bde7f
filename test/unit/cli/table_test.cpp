#include "cli/output/table.h"

#include "base/subprocess.h"
#include "support/check.h"

namespace gpuidx::test {
namespace {

using cli::Column;

cli::Table sample_table(const Strings& words) {
  return {{cli::table_options(), words},
          {{"NameLong"}, {"Name"}, {"IDX", Column::kWhole}, {"Count", Column::kNumber}},
          "Name,IDX,Count"};
}

std::string printed_table(const Strings& words, const std::string& name) {
  return in_child("the table", 60, [&] {
    cli::Table table = sample_table(words);
    table.add({"long", name, "0,2,4-7", "-5"});
    table.print();
    return "";
  });
}

}  // namespace

Test(table, aligns_and_cuts_all_but_indices) {
  require_equal(printed_table({}, "日本語"),
                "Name   IDX     Count\n------ ------- -----\n日本語 0,2,4-7    -5\n");
  require_equal(printed_table({"-n", "-o", "NAME%4,i%2,nam%-6,c"}, "abcdef"),
                "abc+ 0,2,4-7 long   -5\n");
  require_equal(printed_table({"-n", "-o", "name%-4,c"}, "日本語"), "日+  -5\n");
}

Test(table, text_adds_no_column_control_code_or_formula) {
  require_equal(printed_table({"-P"}, "a|b\n\x1b"),
                "Name|IDX|Count\na\\x7cb\\x0a\\x1b|0,2,4-7|-5\n");
  require_equal(printed_table({"-np", "--delimiter=;"}, "a|b"), "a|b;0,2,4-7;-5;\n");
  require_equal(printed_table({"-n", "--csv"}, "=1+\"x\""), "\"'=1+\"\"x\"\"\",\"0,2,4-7\",-5\n");
  require_equal(cli::terminal_safe_json("\"\x7f\xc2\x9b\""), "\"\\u007f\\u009b\"");
}

Test(table, numbers_are_the_values_of_cells_and_never_read_from_their_text) {
  const std::string printed = in_child("the table", 60, [] {
    cli::Table table = sample_table({"-nP", "--numbers", "-o", "Name,Count"});
    table.add({"", "9:30", "", cli::Cell::length(90061)});
    table.add({"", "4G", "", cli::Cell::amount(4.54, 1, "Wh")});
    table.add({"", "", "", "12K"});
    table.print();
    return "";
  });
  require_equal(printed, "9:30|90061\n4G|4.5\n|12K\n");
}

Test(table, names_a_bad_field) {
  require_error([] { sample_table({"-o", "Name,Nope"}); }, "unknown field 'Nope'");
  require_error([] { sample_table({"-o", "Name%x"}); }, "the width in 'Name%x'");
  require_error([] { sample_table({"--delimiter="}); }, "--delimiter is empty");
}

}  // namespace gpuidx::test
