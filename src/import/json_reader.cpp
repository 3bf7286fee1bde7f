// Our records, the stock plugin's documents, search results that hold either, and Slurm's --json.

#include <cmath>
#include <type_traits>

#include "import/json_splitter.h"
#include "import/shown_jobs.h"
#include "record/run_fields.h"

namespace gpuidx {
namespace {

// These lists name what the table of a run's fields does not. Other numbers keep their decimal
// point, since a search server takes a field's type from its first value.
constexpr std::string_view kWholeNumbers[] = {
    "gpuidx_format", "pack_job_id", "pack_job_offset", "time_limit",  "cpus_per_task",
    "count",         "units",       "gpu_index",       "gpu_count",   "xid",
    "xids",          "pid",         "max_gap",         "failed_task", "step_count"};
bool is_whole_number(std::string_view key) {
  return contains(kWholeNumbers, key) || starts_with(key, "ntasks") || ends_with(key, "_bytes") ||
         key.find("timeline") != key.npos;
}

// A column of texts that are all digits becomes one of numbers.
constexpr std::string_view kTextsOfDigits[] = {"step_id",  "last_step_id", "wc_key", "node",
                                               "gpu_type", "serial",       "comment"};

constexpr std::string_view kFlags[] = {"down", "failing", "stopped"};

constexpr double kLargestExact = 9e15;

void make_whole(json::Value& value) {
  if (value.IsArray()) std::for_each(value.Begin(), value.End(), make_whole);
  if (!value.IsDouble()) return;
  const double number = value.GetDouble();
  if (number == std::floor(number) && std::abs(number) < kLargestExact) {
    value.SetInt64(static_cast<int64_t>(number));
  }
}

// A fraction of a second is kept where there is one.
void respell_time(json::Value& value, json::Document::AllocatorType& allocator) {
  constexpr int64_t kFirstMillisecond = 946684800000;  // of 2000; as seconds it is past any date
  constexpr size_t kDateLength = 10;
  make_whole(value);
  std::string text = value.IsString() ? value.GetString() : "";
  if (value.IsInt64() && value.GetInt64() >= kFirstMillisecond) {
    const int64_t milliseconds = value.GetInt64();
    if (milliseconds / 1000 > kEndOfTime) return;
    text = fmt::format("{}.{:03}", format_utc(milliseconds / 1000), milliseconds % 1000);
  } else if (text.size() > kDateLength && (text[kDateLength] == ' ' || ends_with(text, "+00:00"))) {
    text[kDateLength] = 'T';
    if (ends_with(text, "+00:00")) text.resize(text.rfind('+'));
  } else {
    return;
  }
  if (!parse_utc(text)) return;
  text.resize(std::min(text.size(), kUtcLength + std::string_view(".000").size()));
  if (ends_with(text, ".000")) text.resize(text.rfind('.'));
  value.SetString(text.c_str(), allocator);
}

void restore_type(std::string_view key, json::Value& value,
                  json::Document::AllocatorType& allocator) {
  if (starts_with(key, "@") || key == "failed_at" || key == "last_error_time") {
    respell_time(value, allocator);
  }
  if (!value.IsNumber() && !value.IsArray()) return;
  bool is_text = contains(kTextsOfDigits, key);
  bool is_flag = contains(kFlags, key);
  bool is_whole = is_text || is_flag || is_whole_number(key);
  for_each_run_field([&](RunField field, auto member) {
    if (field.key != key) return;
    is_whole = true;
    is_text = std::is_same_v<decltype(member), std::string Run::*>;
    is_flag = std::is_same_v<decltype(member), std::optional<bool> Run::*>;
  });
  if (is_whole) make_whole(value);
  if (is_text && value.IsNumber()) value.SetString(json::serialize(value).c_str(), allocator);
  if (is_flag && value.IsUint() && value.GetUint() <= 1) value.SetBool(value == 1);
}

// Takes back what a trip through pandas does to a record: null for the members of other records,
// 1.0 for 1 or true in a column with gaps, numbers for texts of digits, and times with a space, an
// offset of zero or in milliseconds.
void undo_data_frame(json::Value& record, json::Document::AllocatorType& allocator) {
  if (!record.IsObject()) return;
  auto kept = record.MemberBegin();
  for (auto& member : record.GetObject()) {
    // From Slurm 23.02, the stock plugin writes this null itself, and so do we.
    if (member.value.IsNull() && member.name != "container") continue;
    const std::string_view key = member.name.GetString();
    restore_type(key, member.value, allocator);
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

// From 25.05, jobcomp/kafka can also send a job's start, which has neither a state nor an end.
bool is_unfinished_run(const json::Value& value) {
  const auto has = [&](const char* key) { return json::find(value, key) != nullptr; };
  if (has("state")) return contains(Strings{"RUNNING", "SUSPENDED"}, json::text(value, "state"));
  return has("jobid") && has("@start") && !has("@end") && !has("kind");
}

class JsonReader : public JsonSplitter {
 public:
  using JsonSplitter::JsonSplitter;

  void finish() override {
    JsonSplitter::finish();
    shown_jobs_.finish();
  }

 private:
  void read_record(std::string_view text) override {
    json::Document document = json::parse(text);
    json::Value& value =
        json::find(document, "_source") != nullptr ? document["_source"] : document;
    const auto has = [&](const char* key) { return json::find(value, key) != nullptr; };
    if (has("job_id") && has("job_state")) return shown_jobs_.add(read_squeue_job(value));
    if (has("job_id") && has("time")) return out().add(read_sacct_job(value));
    if (is_unfinished_run(value)) return out().sink.unfinished();
    undo_data_frame(value, document.GetAllocator());
    out().add(record_from_json(value, out().cluster));
  }

  void read_wrapper(std::string_view text) override {
    const json::Document wrapper = json::parse(text);
    for (const json::Value& error : json::array(wrapper, "errors")) {
      fail("Slurm reported an error, so jobs may be missing: {:.200}", json::serialize(error));
    }
  }

  ShownJobs shown_jobs_{out()};
};

}  // namespace

MaybeReader json_reader(std::string_view line, HistoryOutput& out) {
  if (!starts_with(trim(line), "{") && !starts_with(trim(line), "[")) return nullptr;
  return std::make_unique<JsonReader>(out);
}

}  // namespace gpuidx
