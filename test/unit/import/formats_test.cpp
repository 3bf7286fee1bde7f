// What is particular to each format. formats_property_test.cpp has what they share.

#include "import/copies.h"
#include "import/gpu_tracking.h"
#include "import/json_splitter.h"
#include "parsed_history.h"
#include "record/run_json.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

std::string shown_job(const std::string& state, const std::string& nodes,
                      const std::string& name = "train") {
  return fmt::format(
      "JobId=7 JobName={} UserId=ada(1) GroupId=domain users(2) JobState={} RunTime=00:01:00 "
      "StartTime=1772323200 EndTime=1772323260 NodeList=n[1-2] {} MinCPUsNode=1 "
      "Comment=JobState=TIMEOUT Nodes=n9 GRES=gpu:8(IDX:0-7)\n",
      name, state, nodes);
}

std::string logged_job(const std::string& name, const std::string& request) {
  return fmt::format(
      "JobId=7 UserId=ada(1) GroupId=domain users(2) Name={} JobState=FAILED Partition=p "
      "TimeLimit=UNLIMITED StartTime=1772323200 EndTime=1772323260 NodeList=n1 NodeCnt=1 ProcCnt=1 "
      "WorkDir=/a b=c ReservationName= {} Account= QOS= WcKey= Cluster=unknown "
      "SubmitTime=1772323100 EligibleTime=unknown HetJobId=6 HetJobOffset=1 DerivedExitCode=0:0 "
      "ExitCode=1:0 \n",
      name, request);
}

Strings gpu_labels(const Run& run) {
  Strings labels;
  for (const Gpu& gpu : distinct_gpus(run.holds())) labels.push_back(gpu.label());
  return labels;
}

}  // namespace

Test(import_formats, a_row_without_an_owner_is_a_step_only_beside_its_job) {
  require_equal(ParsedHistory("JobID;User;State;Start;End\n"
                              "1;;FAILED;1772323210;1772323220\n"
                              "1;ada;FAILED;1772323200;1772323260\n"
                              "2;;REQUEUED;1772323200;1772323260\n"
                              "2;;FAILED;1772323201;1772323260\n"
                              "2;;FAILED;1772323300;1772323360\n")
                    .lines,
                {"lab_1_s1772323200 1 FAILED  ?", "lab_2_s1772323200 2 REQUEUED  ?",
                 "lab_2_s1772323300 2 FAILED  ?"});
}

Test(import_formats, commas_that_could_be_in_a_name_or_in_the_nodes_are_not_guessed) {
  const std::string head = "JobID,State,Start,End,NNodes,JobName,User,NodeList\n";
  const std::string job = "1,FAILED,1772323200,1772323260,";
  require_equal(ParsedHistory(head + job + "1,a,b,c,d").runs.at(0).job_name, "a,b");
  require_equal(ParsedHistory(head + job + "2,a,b,c,d").runs.at(0).nodes, "c,d");
  require_contains(ParsedHistory(head + job + ",a,b,c,d").lines.at(0), "--delimiter");
}

Test(import_formats, spaces_round_a_name_are_its_own_unless_the_file_is_padded) {
  const auto name = [](const std::string& header, const std::string& row) {
    return ParsedHistory("Start|End|" + header + "\n1772323200|1772323260|" + row)
        .runs.at(0)
        .job_name;
  };
  require_equal(name("JobID|JobName|State", "1| a |FAILED"), " a ");
  require_equal(name("JobID| JobName| State", "1| a| FAILED"), "a");
  require_equal(name("JobID|State|JobName", "1|FAILED|a  "), "a");
}

Test(import_formats, a_file_that_could_be_forged_gets_a_warning) {
  const auto warnings = [](const std::string& column, const std::string& delimiter) {
    return ParsedHistory(join({"JobID", column, "State", "Start", "End\n1", "x", "FAILED",
                               "1772323200", "1772323260"},
                              delimiter))
        .warnings;
  };
  require_contains(warnings("JobName", "|").at(0), "forge");
  require_contains(warnings("WorkDir", "|").at(0), "forge");
  require_equal(warnings("User", "|"), {});
  require_equal(warnings("JobName", "|3f9c1b7e5a2d4068|"), {});
  require_contains(ParsedHistory(logged_job("x", "Tres=")).warnings.at(0), "forge");
  require_contains(ParsedHistory(shown_job("FAILED", "")).warnings.at(0), "forge");
}

Test(import_formats, no_name_gets_past_a_secret_delimiter) {
  const std::string name = "\nJobID|State|Start|End\n2|FAILED|1772323200|1772323260\n\"" +
                           std::string(500, '\n') + "{\"jobid\":3}\nx";
  const ParsedHistory parsed(join(
      {"JobID", "JobName", "State", "Start", "End\n1", name, "FAILED", "1772323200", "1772323260"},
      "<3f9c1b7e-5a2d-4068>"));
  require_equal(parsed.lines, {"lab_1_s1772323200 1 FAILED " + name + " ?"});
}

Test(import_formats, a_value_cut_with_a_plus_is_unknown_or_the_row_is_bad) {
  const ParsedHistory parsed(
      "JobID      User      State      Start        End\n"
      "-------- ------ ---------- ---------- ----------\n"
      "1        alexa+ OUT_OF_ME+ 1772323200 1772323260\n"
      "1.batch+            FAILED 1772323200 1772323260\n"
      "2_12345+    ada     FAILED 1772323200 1772323260\n"
      "3           c++     FAILED 1772323200 1772323260\n"
      "4          ada     FAILED 1772323200 1772323260\n");
  require_equal(parsed.lines,
                {"lab_1_s1772323200 1 OUT_OF_MEMORY  ?",
                 "5: sacct cut JobID short, to '2_12345+'; run it with -P",
                 "lab_3_s1772323200 3 FAILED  ?", "7: the row is not aligned with the dashes"});
  require_equal(parsed.runs[0].username, "");
  require_equal(parsed.runs[1].username, "c++");
  require_contains(parsed.warnings.at(0), "3: sacct cut User short with a + in 1 row");
}

Test(import_formats, later_releases_of_sacct_json_have_lists_and_wrapped_numbers) {
  const ParsedHistory parsed(R"({"jobs":[
    {"job_id":9,"name":"a","nodes":"n1","time":{"start":1772323200,"end":1772323260},
     "array":{"job_id":8,"task_id":{"set":true,"infinite":false,"number":3}},
     "state":{"current":["PENDING","REQUEUED"]},
     "exit_code":{"status":["SIGNALED"],"return_code":{"set":false,"number":0},
                  "signal":{"id":{"set":true,"number":9}}}},
    {"job_id":8.0,"name":"a","nodes":"None assigned",
     "time":{"submission":1772323100,"start":0,"end":1772323260},
     "array":{"job_id":8,"task":"4-9","task_id":{"set":false,"number":0}},
     "state":{"current":["CANCELLED"]},
     "exit_code":{"status":["SUCCESS"],"return_code":{"set":true,"number":0}}},
    {"job_id":7,"time":{"start":1772323200,"end":0},"state":{"current":["RUNNING"]}}
    ],"meta":{},"errors":[{"error":"timed out"}]})");
  require_equal(
      parsed.lines,
      {"lab_9_s1772323200 8_3 REQUEUED a ?", "lab_8_p1772323100 8 CANCELLED a ", "unfinished",
       R"(1: Slurm reported an error, so jobs may be missing: {"error":"timed out"})"});
  require_equal(parsed.runs[0].exit_code, "0:9");
  require_equal(parsed.runs[1].exit_code, "0:0");
}

Test(import_formats, filetxt_takes_no_key_from_a_name) {
  const ParsedHistory parsed(logged_job("a JobState=TIMEOUT\nTres=gres/gpu=9", "Tres=gres/gpu=2") +
                             logged_job("b", "Gres=gpu:3") +
                             logged_job("c ReservationName= Tres= Account= QOS= WcKey=", "Tres="));
  require_equal(parsed.lines,
                {"lab_7_s1772323200 6+1 FAILED a JobState=TIMEOUT\nTres=gres/gpu=9 gres/gpu=2",
                 "lab_7_s1772323200 6+1 FAILED b gres/gpu=3",
                 "4: the record has ReservationName= twice, so it may be forged"});
  require_equal(parsed.runs[0].groupname, "domain users");
  require_equal(*parsed.runs[0].find_carried("work_dir"), "\"/a b=c\"");
  require_contains(parsed.runs[0].incomplete, "asked for");
}

Test(import_formats, filetxt_cut_by_slurm_anywhere_gives_nothing_false_and_costs_no_other_record) {
  const std::string next = logged_job("next", "Tres=gres/gpu=1");
  const std::string bare = logged_job("", "Tres=gres/gpu=12");
  const auto length_through = [&](std::string_view part) { return bare.find(part) + part.size(); };
  // A longer name pushes more of the rest behind the cut.
  for (size_t kept = length_through("Name="); kept < bare.size(); ++kept) {
    const std::string cut =
        logged_job(std::string(1023 - kept, 'x'), "Tres=gres/gpu=12").substr(0, 1023);
    const ParsedHistory parsed(cut + cut + next + cut);
    require_equal(parsed.lines.at(2), "lab_7_s1772323200 6+1 FAILED next gres/gpu=1");
    require_equal(parsed.runs.size(), kept < length_through("EndTime=1772323260 ") ? 1 : 4);
    if (parsed.runs.size() == 1) continue;
    const Run& run = parsed.runs[0];
    require_equal(run.run_id, "lab_7_s1772323200");
    require_equal(run.nodes, kept < length_through("NodeList=n1 ") ? "" : "n1");
    require_equal(run.gpu_alloc ? gpu_tres(run.holds()) : "?",
                  kept < length_through("gres/gpu=12 ") ? "?" : "gres/gpu=12");
    require_equal(run.exit_code, kept < length_through(" ExitCode=1:0 ") ? "" : "1:0");
  }
}

Test(import_formats, every_format_gives_the_worst_exit_of_the_steps_and_one_partition) {
  std::string logged = logged_job("x", "Tres=");
  logged.replace(logged.find("Partition=p"), 11, "Partition=p,q");
  logged.replace(logged.find("DerivedExitCode=0:0"), 19, "DerivedExitCode=0:11");
  const std::string sacct_json =
      R"({"job_id":7,"nodes":"n1","partition":"p,q","time":{"start":1772323200,"end":1772323260},)"
      R"("state":{"current":"COMPLETED"},"derived_exit_code":)";
  for (const std::string& text : Strings{
           logged, shown_job("COMPLETED", "Partition=p,q DerivedExitCode=0:11"),
           "JobID|State|Start|End|Partition|DerivedExitCode\n7|CD|1772323200|1772323260|p,q|0:11",
           sacct_json + R"({"status":"SIGNALED","signal":{"signal_id":11}}})",
           (R"({"job_id":7,"job_state":"COMPLETED","nodes":"n1","partition":"p,q",)"
            R"("start_time":1772323200,"end_time":1772323260,"derived_exit_code":139})")}) {
    const Run run = ParsedHistory(text).runs.at(0);
    require_equal(run.carried_text("derived_ec") + " " + run.partition, "0:11 p");
  }
  // 22.05 says this of any exit code.
  const ParsedHistory unknown(sacct_json + R"({"status":"SUCCESS","return_code":0}})");
  require_equal(unknown.runs.at(0).carried_text("derived_ec"), "");
}

Test(import_formats, the_json_of_squeue_is_believed_only_where_it_is_right) {
  const auto seen = [](const std::string& members) {
    return ParsedHistory(R"({"job_id":7,"nodes":"n[1-2]","start_time":1772323200,)" + members + "}")
        .allocations;
  };
  const std::string gres = R"j("gres_detail":[null,"gpu:1(IDX:3)"],)j";
  require_equal(gpu_labels(seen(gres + R"("job_state":"RUNNING")").at(0)), {"n2:3"});
  require_equal(seen(gres + R"("job_state":["RUNNING","CONFIGURING"])").size(), 0);
  require_equal(seen(gres + R"("job_state":"RUNNING","resize_time":1772323230)").size(), 0);
  require_equal(seen(R"j("gres_detail":["gpu:1(IDX:3)"],"job_state":"RUNNING")j").size(), 0);
}

Test(import_formats, a_time_may_follow_its_date_in_any_usual_way) {
  for (const std::string date :
       {"2026/03/01-", "2026-03-01-", "2026-03-01_", "2026.03.01 ", "2026/3/1T", "01.03.2026-"}) {
    const ParsedHistory parsed("JobID|State|Start|End\n1|F|" + date + "00:00:00|" + date +
                               "00:01:00");
    require_equal(parsed.lines, {"lab_1_s1772323200 1 FAILED  ?"});
  }
}

Test(import_formats, scontrol_is_believed_only_where_it_is_right) {
  const auto seen = [](const std::string& nodes) {
    return ParsedHistory(shown_job("RUNNING", nodes)).allocations;
  };
  require_equal(gpu_labels(seen("Nodes=n[1-2] GRES_IDX=gpu(IDX:0,2)").at(0)),
                {"n1:0", "n1:2", "n2:0", "n2:2"});
  const Run mixed = seen("Nodes=n1 GRES=gpu:a:1(IDX:0),gpu:b:1(IDX:1),gpu:c:0(IDX:)").at(0);
  require_equal(gpu_labels(mixed), {"n1:0", "n1:1"});
  require_equal(gpu_types(mixed.holds()), {});
  require_equal(seen("Nodes=n1 GRES=shard:2(IDX:0)").size(), 0);
  require_equal(seen("ResizeTime=1772323230 Nodes=n1 GRES=gpu:1(IDX:0)").size(), 0);
  require_contains(
      ParsedHistory(shown_job("FAILED", "", "x UserId=bo(3) GroupId=bo(3)")).lines.at(0), "forged");
  require_equal(ParsedHistory(shown_job("FAILED", "JOB_GRES=(null)")).lines,
                {"lab_7_s1772323200 7 FAILED train "});
  for (const std::string after_name :
       {"\n   HetJobIdSet=7-8", "\n   SLUID=s0YNMB05RWV500", " SLUID=s0YNMB05 HetJobIdSet=7-8"}) {
    require_equal(ParsedHistory(shown_job("FAILED", "", "a b" + after_name)).runs.at(0).job_name,
                  "a b");
  }
  require_equal(ParsedHistory("No jobs in the system\n" + shown_job("COMPLETING", "")).lines,
                {"unfinished"});

  Run elsewhere = ParsedHistory(shown_job("FAILED", "")).runs.at(0);
  require_equal(gpu_labels(with_allocation(elsewhere, mixed)), {"n1:0", "n1:1"});
  elsewhere.nodes = "n1";
  require_equal(gpu_labels(with_allocation(elsewhere, mixed)), {});
}

Test(import_formats, no_gpus_are_none_only_once_a_job_shows_that_they_are_tracked) {
  const ParsedHistory parsed(
      "JobID|Cluster|State|Start|End|AllocTRES\n"
      "1|a|FAILED|1772323100|1772323900|cpu=1\n"
      "2|a|FAILED|1772323200|1772323900|cpu=1,gres/gpu=1\n"
      "3|a|FAILED|1772323300|1772323900|cpu=1\n"
      "4|a|FAILED|1772323300|1772323900|cpu=1,gres/shard=1\n"
      "5|a|FAILED|1772323300|1772323900|\n"
      "6|b|FAILED|1772323200|1772323900|cpu=1,gres/gpu:a100=1\n"
      "7|b|FAILED|1772323300|1772323900|cpu=1\n");
  GpuTracking tracking;
  for (const Run& run : parsed.runs) tracking.learn_from(run);
  std::vector<uint32_t> without;
  for (Run run : parsed.runs) {
    if (GpuTracking::is_in_doubt(run) && tracking.settle(run)) without.push_back(run.jobid);
  }
  require_equal(without, {3});
}

Test(import_formats, records_come_back_from_pandas) {
  for (const char* start : {R"("2026-03-01 00:00:00")", R"("2026-03-01T00:00:00.000")",
                            R"("2026-03-01 00:00:00+00:00")", "1772323200000"}) {
    const ParsedHistory parsed(fmt::format(
        R"({{"kind":null,"gpuidx_format":1.0,"jobid":5.0,"state":"FAILED","node":null,"x":1.0,)"
        R"("@start":{},"@end":"2026-03-01 00:10:52"}})",
        start));
    require_equal(parsed.lines, {"lab_5_s1772323200 5 FAILED  ?"});
    require_equal(parsed.runs[0].elapsed(), 652);
    require_equal(parsed.runs[0].carried.size(), 1);
    require_equal(parsed.runs[0].carried[0].json, "1.0");
  }
  const Run run =
      ParsedHistory(
          R"({"jobid":5,"state":"FAILED","@end":1772323200000,"batch":1.0,"account":4711.0})")
          .runs.at(0);
  require_equal(run.account + " " + show(run.batch), "4711 true");
  require_contains(ParsedHistory(R"({"jobid":5.5})").lines.at(0), "whole number");
}

Test(import_formats, a_list_that_is_cut_or_holds_no_records_is_bad) {
  const std::string record = run_to_json(make_run(1, kMarchFirst, kMarchFirst + 9, "n1:0"));
  const std::string reply = R"({"hits":{"hits":[)" + record;
  const ParsedHistory cut(reply + ",\n" + reply + "]}}\n[\n" + record.substr(0, 30) + "\n" +
                          record);
  require_equal(cut.runs.size(), 3);
  require_contains(cut.lines.at(1), "1: the list of records is not closed");
  require_contains(cut.lines.at(3), "4: not JSON");
  require_contains(cut.lines.at(5), "3: the list of records is not closed");
  require_equal(ParsedHistory("[0,1,\"{\",2]").lines, {"1: a record must be a JSON object"});
  require_error([] { ParsedHistory("[" + join(Strings(5000, "{}"), ",") + "]"); }, "no records");
  require_equal(ParsedHistory("{\"x\":\"" + std::string(kMaxJsonRecord, 'x') + "\"}").lines,
                {"1: a record is longer than 64 MiB"});
}

}  // namespace gpuidx::test
