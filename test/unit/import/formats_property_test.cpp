// Random jobs are written as each of Slurm's programs would, and must be read back as they were.

#include <random>

#include "import/copies.h"
#include "parsed_history.h"
#include "record/run_json.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

constexpr unsigned kFormatSeeds = 15;

std::vector<Run> random_jobs(unsigned seed, const Strings& name_pieces) {
  std::mt19937 random(seed);
  const auto any_of = [&](const Strings& choices) { return choices[random() % choices.size()]; };
  std::vector<Run> jobs;
  for (uint32_t id = 100; id < 106; ++id) {
    const Time start = kMarchFirst + random() % kDay;
    const std::string gpus = fmt::format("{}:{}-{}", any_of({"elm1", "elm[1-2]", "ash1:0,oak2"}),
                                         random() % 2, 1 + random() % 15);
    Run& job = jobs.emplace_back(make_run(id, start, start + 1 + random() % kHour, gpus));
    job.username = any_of({"ada", "bram"});
    job.state = RunState(any_of({"COMPLETED", "CANCELLED", "OUT_OF_MEMORY", "NODE_FAIL"}));
    job.job_name = "a";
    for (size_t i = random() % 4; i > 0; --i) job.job_name += any_of(name_pieces) + "z";
    if (random() % 3 == 0) {
      job.array_job_id = 99;
      job.array_task_id = random() % 20;
    }
  }
  return jobs;
}

Strings essentials(const std::vector<Run>& runs) {
  Strings lines;
  for (const Run& run : runs) {
    lines.push_back(fmt::format("{} {} {} {} {} {} {} {}", run.run_id, job_label(run), run.job_name,
                                run.username, run.state.name(), run.end, run.nodes,
                                gpu_tres(run.holds())));
  }
  return lines;
}

void require_read_back(const ParsedHistory& parsed, const std::vector<Run>& jobs) {
  require(parsed.lines.size() == parsed.runs.size(), show(parsed.lines));
  require_equal(essentials(parsed.runs), essentials(jobs));
}

std::string tres_of(const Run& job) {
  return fmt::format("billing=1,{},node={}", gpu_tres(job.holds()), job.total_nodes.value());
}

const Strings kSacctNames = {"JobID", "JobIDRaw", "JobName",  "Start",  "State",
                             "End",   "User",     "NodeList", "Submit", "AllocTRES"};

Strings sacct_values(const Run& job) {
  return {job_label(job),
          std::to_string(job.jobid),
          job.job_name,
          format_utc(job.start),
          job.state == State::kCancelled ? "CANCELLED by 7" : job.state.name(),
          format_utc(job.end),
          job.username,
          job.nodes,
          format_utc(job.submit),
          tres_of(job)};
}

std::string sacct_rows(const std::vector<Run>& jobs, const std::string& delimiter) {
  std::string text;
  for (const Run& job : jobs) text += join(sacct_values(job), delimiter) + "\n";
  return text;
}

std::string aligned_line(const Strings& values) {
  std::string line = fmt::format("{:<12} ", values[0]);
  for (size_t i = 1; i < values.size(); ++i) line += fmt::format("{:>60} ", values[i]);
  return line + "\n";
}

std::string array_keys(const Run& job) {
  return job.array_task_id ? fmt::format(" ArrayJobId=99 ArrayTaskId={}", *job.array_task_id) : "";
}

std::string filetxt_line(const Run& job) {
  return fmt::format(
      "JobId={} UserId={}(1) GroupId=g(1) Name={} JobState={} Partition=p TimeLimit=9 StartTime={} "
      "EndTime={} NodeList={} NodeCnt=1 ProcCnt=1 WorkDir=/{} ReservationName= Tres={} Account= "
      "QOS= WcKey= Cluster=lab SubmitTime=unknown EligibleTime=unknown{} DerivedExitCode=0:0 "
      "ExitCode=0:0 \n",
      job.jobid, job.username, job.job_name, job.state.name(), format_utc(job.start),
      format_utc(job.end), job.nodes, job.job_name, tres_of(job), array_keys(job));
}

std::string scontrol_record(const Run& job, bool is_running, const std::string& line_break) {
  Strings lines{fmt::format("JobId={}{} JobName={}", job.jobid, array_keys(job), job.job_name),
                fmt::format("UserId={}(1) GroupId=g(1)", job.username),
                "JobState=" + (is_running ? "RUNNING" : job.state.name()),
                fmt::format("StartTime={} EndTime={}", format_utc(job.start),
                            format_utc(is_running ? job.start + kDay : job.end)),
                "NodeList=" + job.nodes,
                "TRES=" + tres_of(job)};
  for (const GpuHold& hold : job.holds()) {
    const std::string gres =
        fmt::format("gpu:a100:{}(IDX:{})", hold.gpus(), format_indices(hold.indices));
    lines.push_back(
        fmt::format("  Nodes={} CPU_IDs=0 Mem=1 GRES={}", hold.node, is_running ? gres : ""));
  }
  lines.push_back("MinCPUsNode=1 Comment=" + job.job_name);
  return join(lines, line_break) + "\n";
}

std::string sacct_json_job(const Run& job, bool is_new) {
  json::Builder out;
  out.object().integer("job_id", job.jobid).text("name", job.job_name).text("user", job.username);
  out.text("nodes", job.nodes).object("array").integer("job_id", job.array_job_id.value_or(0));
  const std::string task = std::to_string(job.array_task_id.value_or(0));
  out.raw("task_id",
          is_new ? fmt::format(R"({{"set":{},"number":{}}})", job.array_task_id.has_value(), task)
          : job.array_task_id ? task
                              : "null")
      .end();
  out.object("state")
      .raw("current", is_new ? "[\"" + job.state.name() + "\"]" : json::quote(job.state.name()))
      .end();
  out.object("time").integer("start", job.start).integer("end", job.end).end();
  out.object("tres").array("allocated");
  for (const char* name : {"gpu", "gpu:a100"}) {
    out.object().text("type", "gres").text("name", name);
    out.integer("count", static_cast<int64_t>(gpu_count(job.holds()))).end();
  }
  return out.finish();
}

// Of a file that may be too short to show what it is.
std::vector<Run> runs_of_cut(const std::string& text) {
  try {
    return ParsedHistory(text, "UTC0", "lab", {}, true).runs;
  } catch (const BadFile&) {
    return {};
  }
}

// However the file is cut, it must add nothing to the whole one, in either order.
void require_every_cut_is_mended(const std::string& head, const std::string& record) {
  const Run whole = ParsedHistory(head + record).runs.at(0);
  for (size_t size = 0; size < record.size(); ++size) {
    for (const Run& cut : runs_of_cut(head + record.substr(0, size))) {
      require(cut.run_id == whole.run_id, record.substr(0, size));
      require_equal(essentials({merge_copies(cut, whole)}), essentials({whole}));
      require_equal(run_to_json(merge_copies(whole, cut)), run_to_json(whole));
    }
  }
}

}  // namespace

Test(import_property, sacct_with_any_delimiter_and_with_or_without_its_header) {
  for (unsigned seed = 0; seed < kFormatSeeds; ++seed) {
    for (const std::string delimiter :
         {"|", ",", ";", "\t", "\\t", " ", "_", "^|^", "SEP", "\x1f", "<0a1b2c3d-4e5f-6071>"}) {
      // With _ in ids too, one in a name has several readings.
      const auto jobs = random_jobs(seed, {"\n", "=", delimiter == "_" ? "" : delimiter});
      const std::string head = join(kSacctNames, delimiter) + "\n";
      require_read_back(ParsedHistory(head + sacct_rows(jobs, delimiter)), jobs);
    }
    const auto jobs = random_jobs(seed, {"|", "\n"});
    require_read_back(ParsedHistory(sacct_rows(jobs, "|"), "UTC0", "lab", kSacctNames), jobs);
  }
}

Test(import_property, sacct_aligned) {
  for (unsigned seed = 0; seed < kFormatSeeds; ++seed) {
    const auto jobs = random_jobs(seed, {" ", "|", "+", "--"});
    Strings dashes(kSacctNames.size(), std::string(60, '-'));
    dashes[0].resize(12);
    std::string text = aligned_line(kSacctNames) + aligned_line(dashes);
    for (const Run& job : jobs) text += aligned_line(sacct_values(job));
    require_read_back(ParsedHistory(text), jobs);
  }
}

Test(import_property, xdmod_of_any_release_is_in_utc) {
  for (unsigned seed = 0; seed < kFormatSeeds; ++seed) {
    const auto jobs = random_jobs(seed, {"|", " "});
    std::string text;
    for (const Run& job : jobs) {
      const unsigned release = (seed + job.jobid) % 3;
      text += fmt::format(
          "{0}|{1}|lab|p|{2}acct|g|1|{3}|1|{4}|{4}|{4}|{5}|00:00:01|0:0|{6}|1|1|1|1G|"
          "{7}cpu=1|{8}|UNLIMITED|{9}|{10}\n",
          job_label(job), job.jobid, release == 0 ? "normal|" : "", job.username,
          format_utc(job.start), format_utc(job.end), job.state.name(),
          release == 2 ? "gpu:1|" : "", tres_of(job), job.nodes, job.job_name);
    }
    require_read_back(ParsedHistory(text, "EST5"), jobs);
  }
}

Test(import_property, sacct_json_of_any_release_and_layout) {
  for (unsigned seed = 0; seed < kFormatSeeds; ++seed) {
    const auto jobs = random_jobs(seed, {"\"", "\\", "]", "}", "{", "\n", "\"jobs\":["});
    Strings items;
    for (const Run& job : jobs) items.push_back(sacct_json_job(job, seed % 2 == 0));
    for (const std::string& text :
         {R"({"errors":[],"jobs":[)" + join(items, ",") + "]}",
          "{\n \"jobs\" : [\n" + join(items, ",\n") + "\n ],\n \"meta\": {\"x\":[]}\n}",
          "[" + join(items, ",\n") + "]", join(items, "\n")}) {
      require_read_back(ParsedHistory(text), jobs);
    }
  }
}

Test(import_property, filetxt) {
  for (unsigned seed = 0; seed < kFormatSeeds; ++seed) {
    const auto jobs =
        random_jobs(seed, {" ", "\n", " JobState=", " UserId=", " Cluster=", " Tres="});
    std::string text;
    for (const Run& job : jobs) text += filetxt_line(job);
    require_read_back(ParsedHistory(text), jobs);
  }
}

Test(import_property, scontrol_gives_each_run_its_indices) {
  for (unsigned seed = 0; seed < kFormatSeeds; ++seed) {
    const auto jobs = random_jobs(seed, {" ", "\n", " JobState=", " UserId=", " GRES="});
    std::string text;
    for (const bool is_running : {true, true, false, false}) {
      text += "Sun Mar  1 00:00:00 UTC 2026\n";
      for (const Run& job : jobs)
        text += scontrol_record(job, is_running, seed % 2 ? " " : "\n   ");
    }
    const ParsedHistory parsed(text);
    require_read_back(parsed, jobs);
    require_equal(parsed.allocations.size(), jobs.size());
    for (size_t i = 0; i < jobs.size(); ++i) {
      require_equal(parsed.allocations[i].run_id, jobs[i].run_id);
      const Run joined = with_allocation(parsed.runs[i], parsed.allocations[i]);
      require(distinct_gpus(joined.holds()) == distinct_gpus(jobs[i].holds()), run_to_json(joined));
    }
  }
}

Test(import_property, the_whole_file_mends_one_that_is_cut_anywhere) {
  const Run job = random_jobs(1, {" "}).at(0);
  Strings names = kSacctNames;
  Strings values = sacct_values(job);
  for (size_t turn = 0; turn < names.size(); ++turn) {
    const std::string earlier = join(values, "|") + "\n";
    require_every_cut_is_mended(join(names, "|") + "\n" + earlier, earlier);
    std::rotate(names.begin(), names.begin() + 1, names.end());
    std::rotate(values.begin(), values.begin() + 1, values.end());
  }
  require_every_cut_is_mended("", filetxt_line(job));
  require_every_cut_is_mended("", scontrol_record(job, false, "\n   "));
}

Test(import_property, copies_add_up_alike_in_any_order_and_only_once) {
  for (unsigned seed = 0; seed < kFormatSeeds; ++seed) {
    const Run job = random_jobs(seed, {" "}).at(0);
    Run request = job;
    request.gpu_alloc = allocation_from_tres("gres/gpu=99");
    std::vector<Run> copies;
    for (const std::string& text :
         {filetxt_line(request), scontrol_record(job, false, " "), sacct_json_job(job, true),
          fmt::format("JobIDRaw|State|Start|End\n{}|{}|{}|{}", job.jobid, job.state.name(),
                      job.start, job.end)}) {
      copies.push_back(ParsedHistory(text).runs.at(0));
    }
    std::shuffle(copies.begin(), copies.end(), std::mt19937(seed));
    Run merged = copies[0];
    for (const Run& copy : copies) merged = merge_copies(merged, copy);
    require_equal(essentials({merged}), essentials({job}));
    require_equal(merged.source + merged.incomplete, "sacct");
    for (const Run& copy : copies) {
      require_equal(run_to_json(merge_copies(merged, copy)), run_to_json(merged));
    }
  }
}

}  // namespace gpuidx::test
