#include "import/data_frame.h"

#include <cmath>

namespace gpuidx {
namespace {

// Others keep their decimal point, since a search server takes a field's type from its first value.
constexpr std::string_view kWholeNumbers[] = {
    "gpuidx_format",   "jobid",          "array_job_id",  "array_task_id",
    "het_job_id",      "het_job_offset", "pack_job_id",   "pack_job_offset",
    "restart_cnt",     "user_id",        "group_id",      "total_nodes",
    "total_cpus",      "time_limit",     "ntasks",        "ntasks_per_node",
    "ntasks_per_tres", "cpus_per_task",  "@queue_wait",   "gpu_index",
    "gpu_count",       "count",          "units",         "mem_max_bytes",
    "mem_total_bytes", "timeline_step",  "util_timeline", "xids",
    "max_gap"};

constexpr std::string_view kMoments[] = {"@start", "@end", "@submit", "@eligible", "@seen"};

constexpr double kLargestExact = 9e15;

void make_whole(json::Value& value) {
  if (value.IsArray()) std::for_each(value.Begin(), value.End(), make_whole);
  if (!value.IsDouble()) return;
  const double number = value.GetDouble();
  if (number == std::floor(number) && std::abs(number) < kLargestExact) {
    value.SetInt64(static_cast<int64_t>(number));
  }
}

void respell_time(json::Value& value, json::Document::AllocatorType& allocator) {
  constexpr int64_t kFirstMillisecond = 946684800000;  // of 2000; as seconds it is past any date
  constexpr size_t kDateLength = 10;
  make_whole(value);
  std::optional<Time> time;
  if (value.IsInt64() && value.GetInt64() >= kFirstMillisecond) time = value.GetInt64() / 1000;
  if (value.IsString()) {
    std::string text = value.GetString();
    const bool has_offset = ends_with(text, "+00:00");
    if (text.size() <= kDateLength || (!has_offset && text[kDateLength] != ' ')) return;
    text[kDateLength] = 'T';
    time = parse_utc(has_offset ? text.substr(0, text.rfind('+')) : text);
  }
  if (time && *time <= kEndOfTime) value.SetString(format_utc(*time).c_str(), allocator);
}

}  // namespace

void undo_data_frame(json::Value& record, json::Document::AllocatorType& allocator) {
  if (!record.IsObject()) return;
  auto kept = record.MemberBegin();
  for (auto& member : record.GetObject()) {
    // From Slurm 23.02, the stock plugin writes this null itself, and so do we.
    if (member.value.IsNull() && member.name != "container") continue;
    const std::string_view key = member.name.GetString();
    if (contains(kMoments, key)) respell_time(member.value, allocator);
    if (!member.value.IsString() && contains(kWholeNumbers, key)) make_whole(member.value);
    if (member.value.IsArray() && (key == "gpu_alloc" || key == "gpus")) {
      for (json::Value& entry : member.value.GetArray()) undo_data_frame(entry, allocator);
    }
    if (&*kept != &member) {
      kept->name.Swap(member.name);
      kept->value.Swap(member.value);
    }
    ++kept;
  }
  if (kept != record.MemberEnd()) record.EraseMember(kept, record.MemberEnd());
}

}  // namespace gpuidx
