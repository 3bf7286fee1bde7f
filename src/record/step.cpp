#include "record/step.h"

#include <set>

#include "base/error.h"

namespace gpuidx {
namespace {

constexpr int64_t kMilliseconds = 1000;

Strings gpu_ids(const std::string& node, const Indices& indices) {
  Strings ids;
  for (const uint32_t index : indices) ids.push_back(Gpu{node, index}.id());
  return ids;
}

Indices read_indices(const json::Value& record, std::string_view key, const std::string& node) {
  std::set<uint32_t> indices;
  const std::string prefix = node + "_gpu";
  for (const std::string& id : json::texts(record, key)) {
    const auto index = starts_with(id, prefix) ? to_uint32(id.substr(prefix.size())) : std::nullopt;
    if (!index || *index > kMaxGpuIndex)
      fail("\"{}\" has '{:.80}', which is no GPU of {:.80}", key, id, node);
    indices.insert(*index);
  }
  return {indices.begin(), indices.end()};
}

int64_t read_milliseconds(const json::Value& record, std::string_view key) {
  const std::string text = json::text(record, key);
  const size_t dot = text.find('.');
  std::string digits =
      dot == std::string::npos ? "" : text.substr(dot + 1, text.find('Z') - dot - 1);
  digits.resize(3, '0');
  return json::time(record, key) * kMilliseconds + to_uint32(digits).value_or(0);
}

}  // namespace

Record to_record(const Step& step) {
  RecordBuilder out(Kind::kStep, step.cluster,
                    fmt::format("{}:{}.{}:{}", step.node, step.jobid, step.step_id, step.start),
                    step.start);
  out.time_if("@end", step.end).integer("jobid", step.jobid).text_if("username", step.username);
  out.text("node", step.node).text("step_id", step.step_id);
  out.texts("gpu_ids", gpu_ids(step.node, step.gpus)).text("exit_code", step.exit_code);
  if (step.failed_at != 0) {
    out.text("failed_at", fmt::format("{}.{:03}", format_utc(step.failed_at / kMilliseconds),
                                      step.failed_at % kMilliseconds));
  }
  out.integer_if("failed_task", step.failed_task);
  if (!step.failed_gpus.empty()) out.texts("failed_gpu_ids", gpu_ids(step.node, step.failed_gpus));
  out.text_if("worker_exit_code", step.worker_exit_code);
  if (step.count > 1) out.integer("step_count", step.count).text("last_step_id", step.last_step_id);
  return out.finish_record();
}

Step step_from_json(const json::Value& record) {
  Step step;
  step.cluster = json::text(record, "cluster");
  step.jobid = json::uint32(record, "jobid").value_or(0);
  step.username = json::text(record, "username");
  step.node = json::text(record, "node");
  step.step_id = json::text(record, "step_id");
  if (step.jobid == 0 || step.node.empty() || step.step_id.empty()) {
    fail(R"(a step record needs a "jobid", a "node" and a "step_id")");
  }
  step.start = json::time(record, "@start");
  step.end = json::time(record, "@end");
  if (step.start == 0 || step.end < step.start) {
    fail(R"(a step record needs a "@start", and an "@end" that is not before it)");
  }
  step.gpus = read_indices(record, "gpu_ids", step.node);
  if (json::find(record, "exit_code") != nullptr) step.exit_code = json::text(record, "exit_code");
  step.failed_at = read_milliseconds(record, "failed_at");
  step.failed_task = json::uint32(record, "failed_task");
  step.failed_gpus = read_indices(record, "failed_gpu_ids", step.node);
  step.worker_exit_code = json::text(record, "worker_exit_code");
  step.count = std::max(1U, json::uint32(record, "step_count").value_or(1));
  step.last_step_id = json::text(record, "last_step_id");
  return step;
}

}  // namespace gpuidx
