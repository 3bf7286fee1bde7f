#include "cluster/libslurm/values.h"

#include <grp.h>
#include <pwd.h>

#include <map>

#include "record/run_json.h"

namespace gpuidx::libslurm {

std::string job_state_name(uint32_t state) {
  static const std::map<uint32_t, const char*> kNames = {
      {JOB_PENDING, "PENDING"},     {JOB_RUNNING, "RUNNING"},     {JOB_SUSPENDED, "SUSPENDED"},
      {JOB_COMPLETE, "COMPLETED"},  {JOB_CANCELLED, "CANCELLED"}, {JOB_FAILED, "FAILED"},
      {JOB_TIMEOUT, "TIMEOUT"},     {JOB_NODE_FAIL, "NODE_FAIL"}, {JOB_PREEMPTED, "PREEMPTED"},
      {JOB_BOOT_FAIL, "BOOT_FAIL"}, {JOB_DEADLINE, "DEADLINE"},   {JOB_OOM, "OUT_OF_MEMORY"}};
  if ((state & JOB_RESIZING) != 0) return "RESIZING";
  if ((state & JOB_REVOKED) != 0) return "REVOKED";
  const uint32_t base = state & JOB_STATE_BASE;
  if ((state & JOB_REQUEUE) != 0 && base != JOB_NODE_FAIL && base != JOB_PREEMPTED) {
    return "REQUEUED";
  }
  const auto found = kNames.find(base);
  return found != kNames.end() ? found->second : std::to_string(base);
}

const std::string& user_name(uint32_t uid) {
  static std::map<uint32_t, std::string> names;
  const auto [entry, is_new] = names.try_emplace(uid);
  if (const passwd* user = is_new ? getpwuid(uid) : nullptr) entry->second = user->pw_name;
  return entry->second;
}

const std::string& group_name(uint32_t gid) {
  static std::map<uint32_t, std::string> names;
  const auto [entry, is_new] = names.try_emplace(gid);
  if (const group* found = is_new ? getgrgid(gid) : nullptr) entry->second = found->gr_name;
  return entry->second;
}

void carry_text(Run& run, const char* key, const std::string& text) {
  if (!text.empty()) run.carried.push_back({key, json::quote(text)});
}

void add_run(json::Builder& out, const Run& run) {
  add_run_facts(out.object("run"), run);
  if (run.is_live()) out.time_if("@end", run.end);
  out.end();
}

}  // namespace gpuidx::libslurm
