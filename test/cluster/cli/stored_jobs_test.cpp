// jobs, who --at and common on history, which must read alike from both kinds of store.
#include "record/card.h"
#include "support/check.h"
#include "support/cluster.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

std::vector<Record> history_of_one_morning() {
  const auto at = [](int hour) { return kMarchFirst + hour * kHour; };
  std::vector<Run> runs = {make_run(1, at(1), at(2), "n1:0,2,n2:1"),
                           make_run(2, at(2), at(3), "n1:2-3"),
                           make_run(2, at(4), at(5), "n1:0,2"),
                           make_run(3, at(6), at(7), "n1:2"),
                           make_run(4, at(1), at(2), ""),
                           make_run(5, at(8), at(9), ""),
                           make_run(1, at(8), at(9), "n1:2")};
  runs[0].state = State::kFailed;
  runs[0].gpu_alloc.value()[1].type = "v100";
  runs[0].carried.push_back({"work_dir", "\"/home/ada\""});
  runs[1].state = State::kRequeued;
  runs[3].username = "grace";
  runs[5].gpu_alloc.reset();
  runs[6].cluster = "other";
  std::vector<Record> records;
  for (Run& run : runs) {
    run.run_id = make_run_id(run);
    records.push_back(to_record(run));
  }
  records.push_back(
      to_record(Card{"lab", {"n1", 2}, at(0), "node", "GPU-old", "0000:3b:00.0", ""}));
  records.push_back(
      to_record(Card{"lab", {"n1", 2}, at(6), "node", "GPU-new", "0000:3b:00.0", ""}));
  return records;
}

using Ask = std::function<Result(const std::string&)>;

void check_jobs_answers(const Ask& ask) {
  require_equal(ask("jobs -M lab -j 1,4,5 -P -o JobID,Node,IDX,GPUs,Type,State,WorkDir").out,
                "JobID|Node|IDX|GPUs|Type|State|WorkDir\n"
                "1|n1|0,2|2|a100|FAILED|/home/ada\n1|n2|1|1|v100|FAILED|/home/ada\n"
                "4|n1||0||COMPLETED|\n5|n1|?|?||COMPLETED|\n");
  const std::string history = "1|2|GPU-old\n2|2|GPU-old\n2|2|GPU-old\n3|2|GPU-new\n";
  for (const char* gpu : {"--gpu n1:2", "--gpu n1_gpu2", "-N n1 --idx 2", "--idx 2"}) {
    require_equal(ask(fmt::format("jobs -M lab -S 2026-03-01 -nP -o JobID,IDX,UUID {}", gpu)).out,
                  history);
  }
  require_contains(ask("jobs -j 3").out, "GPU-new 0000:3b:00.0");
  require(starts_with(ask("jobs -j 1").out, "Cluster "), "two clusters' jobs are told apart");
  require_equal(ask("jobs -T -u grace -S 2026-03-01T06:30 -nP -o Start,Elapsed,GPUSeconds").out,
                "2026-03-01T06:30:00|00:30:00|1800\n");
  require_equal(ask("jobs -j 2 --json | jq -c 'map(.gpu_ids)'").out,
                "[[\"n1_gpu2\",\"n1_gpu3\"],[\"n1_gpu0\",\"n1_gpu2\"]]\n");
  const Result none = ask("jobs -j 3 -u ada --json");
  require_equal(none.out + none.err, "[]\n");
  require_contains(ask("jobs --gpu n7:0").err, "ever held n7:0");
}

void check_who_and_common_answers(const Ask& ask) {
  const std::string who = "who -M lab -nP -o GPU,Status,JobID,UUID ";
  require_equal(ask(who + "n1 --at 2026-03-01T02:00").out,
                "n1:0|free||\nn1:1|free||\nn1:2|held|2|GPU-old\nn1:3|held|2|\n");
  require_equal(ask(who + "n1:2 --at 2026-03-01T08:30").out,
                "n1:2|unknown||GPU-new\nn1:?|held|5|\n");
  require_equal(ask("who n1_gpu2 --at 2026-03-01T06:30 --json | jq -c 'map([.cluster, .username, "
                    ".gpu_uuid])'")
                    .out,
                R"([["lab","grace","GPU-new"],["other",null,null]])"
                "\n");
  const Result common = ask("common -j 1,2,3,5,77 -nP");
  require_equal(common.out,
                "lab|n1:?||4|4|1,2,3,5\nlab|n1:2|a100|3|4|1,2,3\nlab|n1:0|a100|2|4|1,2\n");
  require_contains(common.err, "no run of job 77");
  require_contains(common.err, "are not known: 5");
  require_contains(ask("common -j 1").err, "no two of these jobs");
  require_contains(ask("common -j 77").err, "no run matches");
}

void check_refusals(const Ask& ask) {
  for (const auto& [arguments, named] :
       std::map<std::string, std::string>{{"jobs -u adda", "'adda'"},
                                          {"jobs -S yesterday", "'yesterday'"},
                                          {"jobs -s DONE", "'DONE'"},
                                          {"jobs -o Nope", "'Nope'"},
                                          {"common --gpu n1", "'n1'"},
                                          {"who n1:x --at now", "'n1:x'"},
                                          {"who n7:0 --at now", "n7:0"},
                                          {"who --at tomorrow", "future"},
                                          {"who", "no slurm.conf"},
                                          {"verify", "no slurm.conf"}}) {
    const Result result = ask(arguments);
    require_equal(std::to_string(result.status) + result.out, "1");
    require_contains(result.err, named);
  }
}

}  // namespace

Test(stored_jobs, both_stores_answer_alike) {
  const Scratch scratch;
  for (const std::string& store : {scratch.path("store"), new_index_url()}) {
    store_records(store, history_of_one_morning());
    const Ask ask = [&](const std::string& arguments) {
      return gpuidx(fmt::format("--store {} {}", store, arguments));
    };
    check_jobs_answers(ask);
    check_who_and_common_answers(ask);
    check_refusals(ask);
    setenv("GPUIDX_FORMAT", "JobName,User", 1);
    require_equal(ask("jobs -nP -j 3").out, "train|grace\n");
    unsetenv("GPUIDX_FORMAT");
  }
  const Result missing = gpuidx("jobs --json --store " + scratch.path("absent"));
  require_equal(std::to_string(missing.status) + missing.out, "1");
}

Test(stored_jobs, bash_completes_from_the_help) {
  const auto complete = [](const std::string& words) {
    return output_of(fmt::format(
        ". {}; cd {}; COMP_WORDS=({} {}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _gpuidx; "
        "echo ${{COMPREPLY[*]}}",
        source_path("contrib/completion/gpuidx"), source_path(""), stage_path("bin/gpuidx"),
        words));
  };
  require_equal(complete("ver"), "verify");
  require_equal(complete("jobs --tr"), "--truncate");
  require_equal(complete("jobs -o JobID,uu"), "JobID,UUID");
  require_equal(complete("jobs --state = F,node"), "F,NODE_FAIL");
  require_equal(complete("who --at no"), "noon now-1hour now-1day now-7days now-30days");
  require_equal(complete("import -M lab COPY"), "COPYING");
  require_equal(complete("report --by user,w"), "user,wckey user,week");
  require_equal(complete("jobs -j ''"), "");
}

}  // namespace gpuidx::test
