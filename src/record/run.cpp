#include "record/run.h"

#include <fmt/core.h>
#include <sys/wait.h>
#include "base/json.h"

namespace gpuidx {
namespace {

bool never_started(const Run& run) { return run.nodes.empty() && run.elapsed() == 0; }

}  // namespace

const GpuAllocation& Run::holds() const {
  static const auto* const kNone = new GpuAllocation;  // outlives exit()
  return gpu_alloc ? *gpu_alloc : *kNone;
}

bool Run::has_indices() const {
  return std::any_of(holds().begin(), holds().end(),
                     [](auto& each) { return !each.indices.empty(); });
}

std::optional<Time> Run::time_limit() const {
  const std::string* limit = find_carried("time_limit");
  return limit != nullptr ? to_integer(*limit) : std::nullopt;
}

void Run::drop_carried(std::string_view key) {
  drop_if(carried, [&](const CarriedField& field) { return field.key == key; });
}

void Run::note_incomplete(const std::string& reason) {
  if (incomplete.find(reason) != std::string::npos) return;
  incomplete += incomplete.empty() ? reason : "; " + reason;
}

const std::string* Run::find_carried(std::string_view key) const {
  for (const CarriedField& field : carried) {
    if (field.key == key) return &field.json;
  }
  return nullptr;
}

std::string Run::carried_text(std::string_view key) const {
  const std::string* field = find_carried(key);
  if (field == nullptr || !starts_with(*field, "\"")) return "";
  const json::Document value = json::parse(*field);
  return {value.GetString(), value.GetStringLength()};
}

std::string job_label(const Run& run) {
  if (run.array_job_id && run.array_task_id) {
    return fmt::format("{}_{}", *run.array_job_id, *run.array_task_id);
  }
  if (run.het_job_id != 0) return fmt::format("{}+{}", run.het_job_id, run.het_job_offset);
  return std::to_string(run.jobid);
}

std::string_view parent_account(const Run& run) {
  const auto path = split(run.parent_accounts, '/');
  const auto above =
      std::find_if(path.rbegin(), path.rend(), [&](auto name) { return name != run.account; });
  if (above == path.rend()) return "";
  return above->empty() && run.account == "root" ? "root" : *above;
}

Time id_time(const Run& run) {
  if (run.state == State::kResizing) return run.end;
  if (never_started(run)) return run.submit != 0 ? run.submit : run.end;
  return run.start;
}

std::string make_run_id(const Run& run) {
  // Times are whole seconds, so a run of no length shares its time with a neighbour. Where that
  // neighbour can be another run of the job, the short one gets a tag of its own.
  const bool instant = run.elapsed() == 0;
  std::string tag = "s";
  if (run.state == State::kResizing) {
    tag = instant ? fmt::format("n{}r", run.total_nodes.value_or(0)) : "r";
  } else if (never_started(run)) {
    tag = "p";
  } else if (instant && (run.state == State::kRequeued || run.state == State::kNodeFail ||
                         run.state == State::kPreempted)) {
    tag = "q";
  }
  return run.cluster + "_" + std::to_string(run.jobid) + "_" + tag + std::to_string(id_time(run));
}

std::string format_exit_code(uint32_t wait_status) {
  if (WIFSIGNALED(wait_status)) return "0:" + std::to_string(WTERMSIG(wait_status));
  return std::to_string(WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 0) + ":0";
}

}  // namespace gpuidx
