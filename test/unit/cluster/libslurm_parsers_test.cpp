// Our parsers against Slurm's own, which libslurm exports without declaring them.
#include <random>

#include "base/host_list.h"
#include "base/local_time.h"
#include "cluster/libslurm/values.h"
#include "record/run_filter.h"
#include "support/check.h"

extern "C" {
time_t slurm_parse_time(const char* text, int past);
uint32_t slurm_job_state_num(const char* name);
const char* slurm_job_state_string(uint32_t state);
const char* slurm_job_state_string_compact(uint32_t state);
int slurm_addto_step_list(gpuidx::libslurm::SlurmList list, char* names);
}

namespace gpuidx::test {
namespace {

Strings hosts_by_slurm(const std::string& text) {
  auto* list = slurm_hostlist_create(text.c_str());
  Strings hosts;
  while (char* host = slurm_hostlist_shift(list)) {
    hosts.emplace_back(host);
    free(host);
  }
  slurm_hostlist_destroy(list);
  return hosts;
}

void require_same_time(const std::string& text) {
  Time before = 0;
  Time theirs = 0;
  do {  // until both have read the clock in the same second
    before = now();
    theirs = slurm_parse_time(text.c_str(), 1);
  } while (now() != before);
  require_equal(fmt::format("{} is {}", text, parse_local_time(text, before)),
                fmt::format("{} is {}", text, theirs));
}

}  // namespace

Test(libslurm_parsers, times) {
  // Without summer time: in the hour that its end repeats, libslurm's "now" is an hour off.
  setenv("TZ", "CET-1", 1);
  tzset();
  for (const char* text :
       {"now", "NOW-7Days", "now+1week", "now-90", "now-1minute", "now-2hours"}) {
    require_same_time(text);
  }
  setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
  tzset();
  for (const char* text : {"today", "midnight", "noon", "fika", "teatime", "uts1772323200",
                           "12:00 AM", "12:30 PM", "3:04pm", "3:04", "today noon", "noon today",
                           "2026-03-02Tnoon", "2026-03-02-teatime", "10:30 2026-03-02"}) {
    require_same_time(text);
  }
  std::mt19937 random(1);
  for (int round = 0; round < 400; ++round) {
    const auto year = 10 + random() % 30;
    const auto month = 1 + random() % 12;
    const auto day = 1 + random() % 28;
    std::string clock = fmt::format("{:02}:{:02}", 4 + random() % 20, random() % 60);
    if (random() % 2 == 0) clock += fmt::format(":{:02}", random() % 60);
    const std::string iso = fmt::format("20{}-{:02}-{:02}", year, month, day);
    for (const std::string& text : {clock, iso, iso + "T" + clock, iso + " " + clock}) {
      require_same_time(text);
    }
    for (const char* mark : {"", "/", "."}) {
      std::string date = fmt::format("{:02}{}{:02}", month, mark, day);
      if (random() % 2 == 0) date += fmt::format("{}{}", mark, year);
      require_same_time(date);
      require_same_time(date + "-" + clock);
    }
  }
}

Test(libslurm_parsers, states) {
  std::vector<uint32_t> states = {JOB_REQUEUE, JOB_RESIZING, JOB_REVOKED};
  for (uint32_t state = 0; state < JOB_END; ++state) states.push_back(state);
  for (const uint32_t state : states) {
    const std::string name = slurm_job_state_string(state);
    require_equal(RunState(libslurm::job_state(state)).name(), name);
    require_equal(std::string(state_name(parse_state(lower(name)))), name);
    require_equal(slurm_job_state_num(
                      RunState(parse_state(slurm_job_state_string_compact(state))).name().c_str()),
                  state);
  }
}

Test(libslurm_parsers, job_ids) {
  for (std::string text : {"7", "812_0", "812_44", "812+0", "812+2", "812.3", "812.batch",
                           "812_4.extern", "812+1.0", "67108863"}) {
    const JobSelector ours = parse_job_selector(text);
    auto* list = slurm_list_create(slurm_destroy_selected_step);
    require_equal(slurm_addto_step_list(list, text.data()), 1);
    auto* theirs = static_cast<slurm_selected_step_t*>(slurm_list_pop(list));
    require_equal(ours.id, theirs->step_id.job_id);
    require_equal(ours.tasks.empty() ? NO_VAL : ours.tasks[0], theirs->array_task_id);
    require_equal(ours.het_offset.value_or(NO_VAL), theirs->het_job_offset);
    slurm_destroy_selected_step(theirs);
    slurm_list_destroy(list);
  }
}

Test(libslurm_parsers, host_lists) {
  for (const char* text : {"n1", "gpu[01-04,07],login", "n[8-11]", "n[098-101]", "r[1-2]n[01-02]",
                           "a-b.c[1-2],n3,n1", "[1-3]", "n1 n2"}) {
    require_equal(expand_hosts(text), hosts_by_slurm(text));
  }
  std::mt19937 random(2);
  for (int round = 0; round < 200; ++round) {
    std::set<std::string> hosts;
    for (int i = 0; i < 20; ++i) {
      hosts.insert(fmt::format("{}{:0{}}", random() % 2 == 0 ? "n" : "r1-g", random() % 14,
                               1 + random() % 3));
    }
    const std::string folded = fold_hosts({hosts.begin(), hosts.end()});
    const Strings theirs = hosts_by_slurm(folded);
    require_equal(std::set(theirs.begin(), theirs.end()), hosts);
    require_equal(expand_hosts(folded), theirs);
  }
}

}  // namespace gpuidx::test
