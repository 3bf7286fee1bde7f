#include "parsed_history.h"
#include "record/run_json.h"
#include "support/check.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

const std::string kSacctHead = "JobID|JobName|User|State|Start|End|AllocTRES\n";
const std::string kFirstHour = "2026-03-01T00:00:00|2026-03-01T01:00:00";

}  // namespace

Test(history_parser, reads_every_kind_of_sacct_row) {
  const ParsedHistory parsed(
      "JobID|JobIDRaw|State|Submit|Start|End|NodeList|AllocTRES|NCPUS\n"
      "5|5|CANCELLED by 7|1772323100|1772323200|1772323260|n1|gres/gpu=3,gres/gpu:a=2|1K\n"
      "5.batch|5.batch|CANCELLED|1772323200|1772323200|1772323260|n1|gres/gpu=3|1\n"
      "6_2|9|FAILED|1772323100|1772323200|1772323260|n1|cpu=1|1\n"
      "6_[3-9%2]|6|CANCELLED|1772323100|None|1772323260|None assigned||1\n"
      "10+1|11|RESIZING|1772323100|1772323200|1772323260|n[1-2]|gres/gpu=2|2\n"
      "12|12|RUNNING|1772323100|1772323200|Unknown|n1|cpu=1|1\n");
  require_equal(parsed.lines, {"lab_5_s1772323200 5 CANCELLED  gres/gpu=3,gres/gpu:a=2",
                               "lab_9_s1772323200 6_2 FAILED  ?", "lab_6_p1772323100 6 CANCELLED  ",
                               "lab_11_r1772323260 10+1 RESIZING  gres/gpu=2", "unfinished"});
  require_equal(parsed.runs[0].total_cpus, 1024);
  require_equal(parsed.runs[0].source, "sacct");
}

Test(history_parser, any_delimiter_and_a_spreadsheet_give_the_same_run) {
  for (const char* text : {
           "JobID|JobName|User|State|Start|End|AllocTRES|ExitCode|\n"
           "5|a,b|ada|FAILED|2026-03-01T00:00:00|2026-03-01T01:00:00|cpu=1,gres/gpu=2|1:0|",
           "JobID<>JobName<>State<>Start<>End<>AllocTRES<>ExitCode\n"
           "5<>a,b<>FAILED<>2026-03-01T02:00:00+0200<>2026-03-01T01:00:00Z<>gres/gpu=2<>1:0",
           "AllocTRES,ExitCode,JobName,JobID,State,Start,End\n"
           "cpu=1,gres/gpu=2,1:0,a,b,5,FAILED,2026-03-01T00:00:00,2026-03-01T01:00:00",
           "\xef\xbb\xbfOur "
           "jobs;;\r\n\r\n\"jobid\";JOBNAME;User;State;Start;End;AllocTRES;ExitCode\r\n"
           "5;\"a,b\";ada;failed;01.03.2026 00:00:00;2026-03-01 "
           "01:00:00;\"cpu=1,gres/gpu=2\";01:00:00\r\n"
           "5;step zero;;failed;01.03.2026 00:00:07;2026-03-01 "
           "01:00:00;gres/gpu=1;01:00\r\n;;;;;;;\r\n",
       }) {
    const ParsedHistory parsed(text);
    require_equal(parsed.lines, {"lab_5_s1772323200 5 FAILED a,b gres/gpu=2"});
    require_equal(parsed.runs[0].exit_code, "1:0");
    require_equal(parsed.runs[0].elapsed(), kHour);
  }
}

Test(history_parser, a_name_may_hold_the_delimiter_or_a_line_break) {
  const std::string rest = "|ada|FAILED|" + kFirstHour + "|\n";
  require_equal(
      ParsedHistory(kSacctHead + "1|a|b" + rest + "2|c\nd" + rest + kSacctHead + "3|\"e" + rest)
          .lines,
      {"lab_1_s1772323200 1 FAILED a|b ?", "lab_2_s1772323200 2 FAILED c\nd ?",
       "lab_3_s1772323200 3 FAILED \"e ?"});
}

Test(history_parser, two_values_may_hold_the_delimiter) {
  require_equal(
      ParsedHistory("JobID|JobName|Partition|State|Start|End|SubmitLine|Suspended|User|WorkDir\n"
                    "1|a|b|main|FAILED|" +
                    kFirstHour +
                    "|sbatch -J a|b --wrap x|y|00:00:00|ada|/\n"
                    "1.0|a|b||FAILED|" +
                    kFirstHour + "|srun|00:00:00||\n")
          .lines,
      {"lab_1_s1772323200 1 FAILED a|b ?"});
}

Test(history_parser, a_run_of_no_length_is_told_from_one_that_never_started) {
  require_equal(ParsedHistory("JobID|State|Submit|Start|End\r"
                              "1|FAILED|1772323100|1772323200|1772323200\r"
                              "2|CANCELLED|1772323100|1772323200|1772323200\r")
                    .lines,
                {"lab_1_s1772323200 1 FAILED  ?", "lab_2_p1772323100 2 CANCELLED  "});
}

Test(history_parser, a_resized_run_starts_at_its_renewed_submit_time) {
  require_equal(ParsedHistory("JobID|State|Submit|Start|End\n"
                              "1|FAILED|1772323230|1772323200|1772323260\n")
                    .lines,
                {"lab_1_s1772323230 1 FAILED  ?"});
}

Test(history_parser, a_bad_row_is_named_and_costs_no_other) {
  const ParsedHistory parsed(kSacctHead + "1|cut off\n2|a|ada|FAILED|" + kFirstHour + "|\n" +
                             "3|a|ada|DONE|" + kFirstHour + "|\n" +
                             "4|a|ada|FAILED|03/01/2026 00:00|03/01/2026 01:00|\n" +
                             "5|a|ada|FAILED|2026-03-01T02:00:00|2026-03-01T01:00:00|\n");
  require_equal(parsed.lines.size(), 5);
  require_equal(parsed.lines[0], "2: 2 values where the header has 7");
  require_equal(parsed.runs.at(0).jobid, 2);
  require_contains(parsed.lines[2], "4: unknown state 'DONE'");
  require_contains(parsed.lines[3], "5: '03/01/2026 01:00' is not a time");
  require_equal(parsed.lines[4], "6: End is before Start");
}

Test(history_parser, local_times_are_not_guessed_when_clocks_change) {
  const ParsedHistory parsed(
      "JobID|State|Start|End|Elapsed\n"
      "1|FAILED|2026-10-25T02:30:00|2026-10-25T04:00:00|01:30:00\n"
      "2|FAILED|2026-10-25T02:50:00|2026-10-25T02:10:00|\n"
      "3|FAILED|2026-10-25T02:10:00|2026-10-25T02:20:00|00:10:00\n"
      "4|FAILED|2026-03-29T02:30:00|2026-03-29T04:00:00|\n",
      "CET-1CEST,M3.5.0,M10.5.0/3");
  require_equal(format_utc(parsed.runs.at(0).start), "2026-10-25T01:30:00");
  require_equal(format_utc(parsed.runs.at(1).start), "2026-10-25T00:50:00");
  require_contains(parsed.lines[2], "clocks were set back");
  require_contains(parsed.lines[3], "does not exist in this time zone");
}

Test(history_parser, refuses_a_file_that_it_cannot_use) {
  const auto refuses = [](const std::string& text, const char* reason) {
    require_error([&] { ParsedHistory(text, "UTC0", ""); }, reason);
  };
  refuses("JobID|State\n1|FAILED", "lacks Start, End");
  refuses("JobID    JobName\n-------- -------", "lacks State, Start, End");
  refuses(" \n", "empty");
  refuses("1|a|ada|FAILED|" + kFirstHour, "neither JSON nor the header");
  refuses(std::string("J\0o\0", 4), "not UTF-8");
  refuses(kSacctHead + "1|a|ada|FAILED|" + kFirstHour + "|", "-M");
}

Test(history_parser, finds_records_in_every_wrapping) {
  const std::string record = run_to_json(make_run(1, kMarchFirst, kMarchFirst + 9, "n1:0"));
  const std::string hit = R"({"_id":"x","_source":)" + record + "}";
  for (const std::string& text :
       {record, hit, "[\n" + record + "\n]", R"({"hits":{"total":1,"hits":[)" + hit + "]}}",
        "{\r\n  \"hits\" : {\r\n    \"hits\" : [\r\n      " + hit + "]\r\n  }\r\n}\r\n"}) {
    require_equal(ParsedHistory(text).lines,
                  {"lab_1_s1772323200 1 COMPLETED train gres/gpu=1,gres/gpu:a100=1"});
  }
  const ParsedHistory mixed("junk\n" + record + "\n{\n" + record +
                            "\n{\"state\":\"RUNNING\"}\n7\n" +
                            R"({"jobid":1,"state":"F","@end":"2026-03-01T00:00:00","nodes":"n["})");
  require_equal(mixed.runs.size(), 2);
  require_equal(mixed.lines[0], "1: not JSON");
  require_contains(mixed.lines[2], "3: not JSON");
  require_equal(mixed.lines[4], "unfinished");
  require_contains(mixed.lines[5], "6: a record must be a JSON object");
  require_contains(mixed.lines[6], "7: bad host list");
}

}  // namespace gpuidx::test
