#include "import/sacct_json.h"

#include <cmath>

#include "base/error.h"

namespace gpuidx {
namespace {

// sacct's columns, and the paths to their values.
using JsonPath = std::pair<std::string_view, std::string_view>;

constexpr JsonPath kJsonTexts[] = {{"cluster", "cluster"},
                                   {"jobname", "name"},
                                   {"user", "user"},
                                   {"group", "group"},
                                   {"account", "account"},
                                   {"partition", "partition"},
                                   {"qos", "qos"},
                                   {"nodelist", "nodes"},
                                   {"failednode", "failed_node"},
                                   {"reservation", "reservation.name"},
                                   {"workdir", "working_directory"},
                                   {"wckey", "wckey.wckey"},
                                   {"admincomment", "comment.administrator"}};

constexpr JsonPath kJsonNumbers[] = {{"jobidraw", "job_id"},
                                     {"restarts", "restart_cnt"},
                                     {"nnodes", "allocation_nodes"},
                                     {"timelimitraw", "time.limit"}};

constexpr JsonPath kJsonTimes[] = {{"submit", "time.submission"},
                                   {"eligible", "time.eligible"},
                                   {"start", "time.start"},
                                   {"end", "time.end"}};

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
Strings words_at(const json::Value& object, std::string_view parent, std::string_view key) {
  const json::Value* holder = json::find(object, parent);
  const json::Value* value = holder != nullptr ? json::find(*holder, key) : nullptr;
  if (value == nullptr) return {};
  return value->IsArray() ? json::texts(*holder, key) : Strings{json::text(*holder, key)};
}

// In a list, flags follow the base state, and some of them stand for it.
std::string job_state(const json::Value& job) {
  const Strings words = words_at(job, "state", "current");
  for (const char* flag : {"REQUEUED", "RESIZING", "REVOKED"}) {
    if (contains(words, flag)) return flag;
  }
  if (words.empty()) fail("\"state.current\" is missing");
  return words[0];
}

std::string job_exit_code(const json::Value& job, std::string_view state) {
  const Strings status = words_at(job, "exit_code", "status");
  for (const char* path : {"exit_code.signal.id", "exit_code.signal.signal_id"}) {
    const auto signal = number_at(job, path);
    if (signal && contains(status, "SIGNALED")) return fmt::format("0:{}", *signal);
  }
  const auto code = number_at(job, "exit_code.return_code");
  if (!code || !(contains(status, "SUCCESS") || contains(status, "ERROR"))) return "";
  // Before lists came in, any job that exited could be given SUCCESS and 0.
  const bool is_old = !text_at(job, "exit_code.status").empty();
  return is_old && *code == 0 && state != "COMPLETED" ? "" : fmt::format("{}:0", *code);
}

std::string sacct_job_label(const json::Value& job) {
  const int64_t array = number_at(job, "array.job_id").value_or(0);
  const int64_t het = number_at(job, "het.job_id").value_or(0);
  if (het != 0) return fmt::format("{}+{}", het, number_at(job, "het.job_offset").value_or(0));
  if (array == 0) return "";
  const auto task = number_at(job, "array.task_id");
  return task ? fmt::format("{}_{}", array, *task) : fmt::format("{}_[]", array);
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

bool is_sacct_job(const json::Value& value) {
  return json::find(value, "job_id") != nullptr && value_at(value, "time.end") != nullptr;
}

SacctRow read_sacct_job(const json::Value& job) {
  SacctCells cells;
  for (const auto& [column, path] : kJsonTexts) cells.add(column, text_at(job, path));
  for (const auto& [column, path] : kJsonNumbers) {
    if (const auto number = number_at(job, path)) cells.add(column, std::to_string(*number));
  }
  for (const auto& [column, path] : kJsonTimes) {
    if (const auto time = number_at(job, path); time > 0) cells.add(column, std::to_string(*time));
  }
  if (const std::string label = sacct_job_label(job); !label.empty()) cells.add("jobid", label);
  cells.add("state", job_state(job));
  cells.add("exitcode", job_exit_code(job, cells["state"]));
  set_tres(job, "allocated", "alloctres", cells);
  set_tres(job, "requested", "reqtres", cells);
  return read_sacct_row(cells);
}

}  // namespace gpuidx
