#include "cluster/libslurm/values.h"

#include <grp.h>
#include <pwd.h>

#include <map>

#include "record/run_json.h"

namespace gpuidx::libslurm {

State job_state(uint32_t state) {
  static const std::map<uint32_t, State> kStates = {
      {JOB_PENDING, State::kPending},     {JOB_RUNNING, State::kRunning},
      {JOB_SUSPENDED, State::kSuspended}, {JOB_COMPLETE, State::kCompleted},
      {JOB_CANCELLED, State::kCancelled}, {JOB_FAILED, State::kFailed},
      {JOB_TIMEOUT, State::kTimeout},     {JOB_NODE_FAIL, State::kNodeFail},
      {JOB_PREEMPTED, State::kPreempted}, {JOB_BOOT_FAIL, State::kBootFail},
      {JOB_DEADLINE, State::kDeadline},   {JOB_OOM, State::kOutOfMemory}};
  if ((state & JOB_RESIZING) != 0) return State::kResizing;
  if ((state & JOB_REVOKED) != 0) return State::kRevoked;
  const uint32_t base = state & JOB_STATE_BASE;
  if ((state & JOB_REQUEUE) != 0 && base != JOB_NODE_FAIL && base != JOB_PREEMPTED) {
    return State::kRequeued;
  }
  const auto found = kStates.find(base);
  return found != kStates.end() ? found->second : State::kOther;
}

template <typename Entry>
static const std::string& name_of(uint32_t id, Entry* (*look_up)(uint32_t), char* Entry::*name) {
  static std::map<uint32_t, std::string> names;
  const auto [entry, is_new] = names.try_emplace(id);
  if (const Entry* found = is_new ? look_up(id) : nullptr) entry->second = found->*name;
  return entry->second;
}

const std::string& user_name(uint32_t uid) { return name_of(uid, getpwuid, &passwd::pw_name); }

const std::string& group_name(uint32_t gid) { return name_of(gid, getgrgid, &group::gr_name); }

void carry_text(Run& run, const char* key, const std::string& text) {
  if (!text.empty()) run.carried.push_back({key, json::quote(text)});
}

void add_run(json::Builder& out, const Run& run) {
  add_run_facts(out.object("run"), run);
  if (run.is_live()) out.time_if("@end", run.end);
  out.end();
}

}  // namespace gpuidx::libslurm
