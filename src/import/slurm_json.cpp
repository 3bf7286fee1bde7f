#include "import/shown_jobs.h"

#include <cmath>

#include "base/error.h"
#include "base/host_list.h"
#include "base/local_time.h"
#include "import/key_values.h"

namespace gpuidx {
namespace {

// Where the value of one of sacct's columns is in the JSON of sacct, and in that of squeue.
struct JsonColumn {
  enum Content { kText, kNumber, kTime };
  std::string_view name;
  Content content;
  std::string_view in_sacct;
  std::string_view in_squeue;
};

constexpr JsonColumn kJsonColumns[] = {
    {"cluster", JsonColumn::kText, "cluster", "cluster"},
    {"jobname", JsonColumn::kText, "name", "name"},
    {"user", JsonColumn::kText, "user", "user_name"},
    {"group", JsonColumn::kText, "group", "group_name"},
    {"account", JsonColumn::kText, "account", "account"},
    {"partition", JsonColumn::kText, "partition", "partition"},
    {"qos", JsonColumn::kText, "qos", "qos"},
    {"nodelist", JsonColumn::kText, "nodes", "nodes"},
    {"failednode", JsonColumn::kText, "failed_node", "failed_node"},
    {"reservation", JsonColumn::kText, "reservation.name", "resv_name"},
    {"workdir", JsonColumn::kText, "working_directory", "current_working_directory"},
    {"wckey", JsonColumn::kText, "wckey.wckey", "wckey"},
    {"admincomment", JsonColumn::kText, "comment.administrator", ""},
    {"alloctres", JsonColumn::kText, "", "tres_alloc_str"},
    {"reqtres", JsonColumn::kText, "", "tres_req_str"},
    {"jobidraw", JsonColumn::kNumber, "job_id", "job_id"},
    {"arrayjobid", JsonColumn::kNumber, "array.job_id", "array_job_id"},
    {"arraytaskid", JsonColumn::kNumber, "array.task_id", "array_task_id"},
    {"hetjobid", JsonColumn::kNumber, "het.job_id", "het_job_id"},
    {"hetjoboffset", JsonColumn::kNumber, "het.job_offset", "het_job_offset"},
    {"uid", JsonColumn::kNumber, "", "user_id"},
    {"gid", JsonColumn::kNumber, "", "group_id"},
    {"restarts", JsonColumn::kNumber, "restart_cnt", "restart_cnt"},
    {"nnodes", JsonColumn::kNumber, "allocation_nodes", "node_count"},
    {"ncpus", JsonColumn::kNumber, "", "cpus"},
    {"timelimitraw", JsonColumn::kNumber, "time.limit", "time_limit"},
    {"submit", JsonColumn::kTime, "time.submission", "submit_time"},
    {"eligible", JsonColumn::kTime, "time.eligible", "eligible_time"},
    {"end", JsonColumn::kTime, "time.end", "end_time"}};

constexpr double kLargestJsonNumber = 9e15;
constexpr int64_t kSlurmNoValue = 0xfffffffe;

const json::Value* value_at(const json::Value& object, std::string_view path) {
  const size_t dot = path.find('.');
  const json::Value* value = json::find(object, path.substr(0, dot));
  return value == nullptr || dot == path.npos ? value : value_at(*value, path.substr(dot + 1));
}

// 22.05 has 0 for some texts that are not set.
std::string text_at(const json::Value& object, std::string_view path) {
  const json::Value* value = value_at(object, path);
  return value != nullptr && value->IsString() ? value->GetString() : "";
}

// 3, or {"set":true,"infinite":false,"number":3}
std::optional<int64_t> number_at(const json::Value& object, std::string_view path) {
  const json::Value* value = value_at(object, path);
  if (value != nullptr && value->IsObject()) {
    value = json::boolean(*value, "set") == true ? json::find(*value, "number") : nullptr;
  }
  if (value == nullptr) return std::nullopt;
  if (!value->IsNumber() || std::trunc(value->GetDouble()) != value->GetDouble()) {
    fail("\"{}\" must be a whole number", path);
  }
  const auto number =
      static_cast<int64_t>(std::clamp(value->GetDouble(), -1.0, kLargestJsonNumber));
  const bool is_unset = number == kSlurmNoValue || number == kSlurmNoValue + 1;
  if (number < 0 || is_unset || value->GetDouble() > kLargestJsonNumber) return std::nullopt;
  return number;
}

// "FAILED", or ["FAILED"]
Strings words_at(const json::Value& object, std::string_view path) {
  const size_t dot = path.rfind('.');
  const json::Value* holder = dot == path.npos ? &object : value_at(object, path.substr(0, dot));
  const std::string_view key = path.substr(dot + 1);
  const json::Value* value = holder != nullptr ? json::find(*holder, key) : nullptr;
  if (value == nullptr) return {};
  return value->IsArray() ? json::texts(*holder, key) : Strings{json::text(*holder, key)};
}

SacctCells cells_of(const json::Value& job, std::string_view JsonColumn::*program) {
  SacctCells cells;
  for (const JsonColumn& column : kJsonColumns) {
    const std::string_view path = column.*program;
    if (path.empty()) continue;
    if (column.content == JsonColumn::kText) {
      cells.add(column.name, text_at(job, path));
      continue;
    }
    const std::optional<int64_t> number = number_at(job, path);
    const bool is_zero_unset =
        column.content == JsonColumn::kTime || ends_with(column.name, "jobid");
    if (number && (*number != 0 || !is_zero_unset)) cells.add(column.name, std::to_string(*number));
  }
  add_job_label(cells);
  return cells;
}

// From 21.08.0 to 22.05.7, sacct gives the eligible time as the start. Where the two are rightly
// equal, the job's length leads to the same start.
Time sacct_job_start(const json::Value& job) {
  const Time stated = number_at(job, "time.start").value_or(0);
  const auto elapsed = number_at(job, "time.elapsed");
  if (stated == 0 || stated != number_at(job, "time.eligible") || !elapsed) return stated;
  const Time length = *elapsed + number_at(job, "time.suspended").value_or(0);
  return std::max(stated, number_at(job, "time.end").value_or(0) - length);
}

// In a list, flags follow the base state, and some of them stand for it.
std::string job_state(const json::Value& job) {
  const Strings words = words_at(job, "state.current");
  for (const char* flag : {"REQUEUED", "RESIZING", "REVOKED"}) {
    if (contains(words, flag)) return flag;
  }
  if (words.empty()) fail("\"state.current\" is missing");
  return words[0];
}

// Empty if it is not known. `may_be_zero` is whether anything else speaks for 0:0.
std::string exit_code_at(const json::Value& job, const std::string& key, bool may_be_zero) {
  const Strings status = words_at(job, key + ".status");
  if (status.empty()) {  // squeue before 23.11 has the wait status
    const auto wait_status = number_at(job, key);
    return wait_status ? format_exit_code(*wait_status) : "";
  }
  for (const char* path : {".signal.id", ".signal.signal_id"}) {
    const auto signal = number_at(job, key + path);
    if (signal && contains(status, "SIGNALED")) return fmt::format("0:{}", *signal);
  }
  const auto code = number_at(job, key + ".return_code");
  if (!code || !(contains(status, "SUCCESS") || contains(status, "ERROR"))) return "";
  // Before lists came in, any job that exited could be given SUCCESS and 0.
  const bool is_old = !text_at(job, key + ".status").empty();
  return is_old && *code == 0 && !may_be_zero ? "" : fmt::format("{}:0", *code);
}

void add_outcome(const json::Value& job, const std::string& state, SacctCells& cells) {
  cells.add("state", state);
  cells.add("exitcode", exit_code_at(job, "exit_code", state == "COMPLETED"));
  cells.add("derivedexitcode", exit_code_at(job, "derived_exit_code", false));
}

void set_tres(const json::Value& job, std::string_view key, std::string_view column,
              SacctCells& cells) {
  const json::Value* lists = json::find(job, "tres");
  if (lists == nullptr) return;
  Strings items;
  for (const json::Value& entry : json::array(*lists, key)) {
    const std::string type = json::text(entry, "type");
    const std::string name = json::text(entry, "name");
    const auto count = number_at(entry, "count");
    if (!count) continue;
    items.push_back(fmt::format("{}{}{}={}{}", type, name.empty() ? "" : "/", name, *count,
                                type == "mem" ? "M" : ""));
    if (type == "cpu" && key == "allocated") cells.add("ncpus", std::to_string(*count));
  }
  cells.add(column, join(items, ","));
}

}  // namespace

SacctRow read_sacct_job(const json::Value& job) {
  SacctCells cells = cells_of(job, &JsonColumn::in_sacct);
  if (const Time start = sacct_job_start(job); start > 0) cells.add("start", std::to_string(start));
  cells.add("suspended", format_duration(number_at(job, "time.suspended").value_or(0)));
  add_outcome(job, job_state(job), cells);
  set_tres(job, "allocated", "alloctres", cells);
  set_tres(job, "requested", "reqtres", cells);
  return read_sacct_row(cells);
}

ShownJob read_squeue_job(const json::Value& job) {
  ShownJob shown;
  shown.cells = cells_of(job, &JsonColumn::in_squeue);
  const Strings states = words_at(job, "job_state");
  if (states.empty()) fail("\"job_state\" is empty");
  add_outcome(job, states.back(), shown.cells);  // as in text, a flag hides the base state
  const Strings hosts = expand_hosts(shown.cells["nodelist"]);
  const Time start = number_at(job, "start_time").value_or(0);
  const Time resize = number_at(job, "resize_time").value_or(0);
  if (hosts.empty() || start == 0) return shown;
  shown.was_resized = resize >= start;
  shown.cells.add("start", std::to_string(std::max(start, resize)));
  const auto details = json::array(job, "gres_detail");
  for (size_t i = 0; details.Size() == hosts.size() && i < hosts.size(); ++i) {
    if (details[i].IsString()) shown.gres_by_nodes.emplace_back(hosts[i], details[i].GetString());
  }
  return shown;
}

}  // namespace gpuidx
