#include "record/run_json.h"

#include <algorithm>
#include <tuple>
#include <type_traits>
#include <unordered_set>

#include "base/error.h"
#include "base/host_list.h"
#include "record/run_fields.h"

namespace gpuidx {
namespace {

constexpr size_t kMaxRunId = 200;  // a search server refuses ids above 512 bytes

// With the table's, every key that is not carried along.
constexpr std::string_view kDerivedKeys[] = {
    "gpuidx_format", "pack_job_id", "pack_job_offset", "elapsed",   "cpu_hours",
    "gpu_alloc",     "gpu_ids",     "gpu_nodes",       "gpu_types", "gpu_count",
    "gpu_tres",      "gpu_seconds", kEachNodeKey,
};

bool is_interpreted(std::string_view key) {
  // Never destroyed, since exit() may run while the plugin's sender is at work.
  static const auto* const kKeys = [] {
    auto* keys =
        new std::unordered_set<std::string_view>(std::begin(kDerivedKeys), std::end(kDerivedKeys));
    for_each_run_field([&](RunField field, auto /*member*/) { keys->insert(field.key); });
    return keys;
  }();
  return !key.empty() && kKeys->count(key) != 0;
}

// Expanding these is too slow for the scheduler's hook, so the spool does without them.
void add_derived_fields(json::Builder& out, const Run& run) {
  if (!run.gpu_alloc) return;
  const GpuAllocation& allocation = *run.gpu_alloc;
  out.array("gpu_ids");
  for (const Gpu& gpu : distinct_gpus(allocation)) out.text(json::Builder::kItem, gpu.id());
  out.end().texts("gpu_nodes", gpu_nodes(allocation)).texts("gpu_types", gpu_types(allocation));
  out.integer("gpu_count", static_cast<int64_t>(gpu_count(allocation)));
  out.text("gpu_tres", gpu_tres(allocation));
  out.number("gpu_seconds", gpu_weight(allocation) * static_cast<double>(run.elapsed()));
}

template <typename Value>
void add_field(json::Builder& out, RunField field, const Value& value) {
  if constexpr (std::is_same_v<Value, std::string>) {
    if (!value.empty() || field.has(kEvenEmpty)) out.text(field.key, value);
  } else if constexpr (std::is_same_v<Value, RunState>) {
    out.text(field.key, value.name());
  } else if constexpr (std::is_same_v<Value, std::optional<bool>>) {
    if (value) out.boolean(field.key, *value);
  } else if constexpr (std::is_same_v<Value, Time>) {
    if (field.is_moment()) out.time_if(field.key, value);
    if (!field.is_moment() && value != 0) out.integer(field.key, value);
  } else {
    out.integer_if(field.key, value);
  }
}

template <typename Value>
void read_field(const json::Value& record, RunField field, Value& value) {
  if constexpr (std::is_same_v<Value, std::string> || std::is_same_v<Value, RunState>) {
    value = Value(json::text(record, field.key));
  } else if constexpr (std::is_same_v<Value, std::optional<bool>>) {
    value = json::boolean(record, field.key);
  } else if (field.is_moment()) {
    value = json::time(record, field.key);
  } else if (const auto number = json::uint32(record, field.key)) {
    value = *number;
  }
}

void add_hold(json::Builder& out, const GpuHold& hold) {
  out.object().text_if("node", hold.node).text("gres", hold.gres).text_if("type", hold.type);
  if (hold.indices.empty()) {
    out.integer("count", hold.count);
  } else {
    out.text("idx", format_indices(hold.indices));
  }
  out.number_if("share", hold.share);
  if (hold.units != 0) out.integer("units", static_cast<int64_t>(hold.units));
  out.end();
}

GpuHold read_hold(const json::Value& entry) {
  GpuHold hold;
  hold.node = json::text(entry, "node");
  if (json::find(entry, "gres") != nullptr) hold.gres = json::text(entry, "gres");
  hold.type = json::text(entry, "type");
  if (json::find(entry, "idx") != nullptr) {
    if (hold.node.empty()) fail("a \"gpu_alloc\" entry has \"idx\" but no \"node\"");
    hold.indices = parse_indices(json::text(entry, "idx"));
  } else if (const auto count = json::uint32(entry, "count")) {
    hold.count = *count;
  } else {
    fail("a \"gpu_alloc\" entry has neither \"idx\" nor \"count\"");
  }
  hold.share = json::number(entry, "share");
  if (hold.share && (*hold.share < 0 || *hold.share > 1)) {
    fail("\"share\" must be from 0 to 1, not {}", *hold.share);
  }
  hold.units = json::uint32(entry, "units").value_or(0);
  return hold;
}

GpuAllocation on_each_node(const GpuHold& hold, const Strings& nodes) {
  if (nodes.size() * hold.gpus() > kMaxGpusPerRun)
    fail("the run has more than {} GPUs", kMaxGpusPerRun);
  GpuAllocation allocation(nodes.size(), hold);
  for (size_t i = 0; i < nodes.size(); ++i) allocation[i].node = nodes[i];
  return allocation;
}

void read_carried(const json::Value& record, Run& run) {
  std::unordered_set<std::string_view> seen;
  for (const auto& member : record.GetObject()) {
    const std::string_view key(member.name.GetString(), member.name.GetStringLength());
    if (!is_interpreted(key) && seen.insert(key).second) {
      run.carried.push_back({std::string(key), json::serialize(member.value)});
    }
  }
}

void correct_stock_values(const json::Value& document, Run& run) {
  run.source = "stock";
  if (run.state == State::kPending) run.state = State::kRequeued;
  if (run.state == State::kResizing) {
    const Time eligible = json::time(document, "@eligible");
    const auto wait = json::integer(document, "@queue_wait");
    if (eligible != 0 && wait && *wait >= 0 && *wait <= run.end - eligible) {
      run.start = eligible + *wait;
    }
  }
  // Slurm before 20.11 has "(null)" for no nodes and gres_alloc for tres_alloc, and before 20.02
  // only the pack_ names.
  if (run.nodes == "(null)") run.nodes.clear();
  run.gpu_alloc = run.nodes.empty() ? GpuAllocation()
                                    : allocation_from_tres(json::text(document, "tres_alloc"));
  if (!run.gpu_alloc) run.gpu_alloc = allocation_from_gres(json::text(document, "gres_alloc"));
  if (run.het_job_id == 0) {
    run.het_job_id = json::uint32(document, "pack_job_id").value_or(0);
    if (run.het_job_id != 0) {
      run.het_job_offset = json::uint32(document, "pack_job_offset").value_or(0);
    }
  }
}

// A carried field may hold anything.
std::string lenient_text(const json::Value& record, std::string_view key) {
  const json::Value* value = json::find(record, key);
  return value != nullptr && value->IsString() ? value->GetString() : "";
}

std::optional<Time> wait_of(const json::Value& record, const Run& run) {
  const json::Value* stated = json::find(record, "@queue_wait");
  if (stated != nullptr && stated->IsUint()) return stated->GetUint();
  const Time since = parse_utc(lenient_text(record, "@eligible")).value_or(run.submit);
  return since != 0 && since <= run.start ? std::optional(run.start - since) : std::nullopt;
}

void check_run(const Run& run) {
  if (run.jobid == 0) fail("\"jobid\" is missing");
  if (run.state.name().empty()) fail("\"state\" is missing");
  if (run.end == 0) fail("\"@end\" is missing");
  if (run.end < run.start) fail("\"@end\" is before \"@start\"");
  if (run.run_id.size() > kMaxRunId) fail("\"run_id\" is longer than {} bytes", kMaxRunId);
}

}  // namespace

void check_format(const json::Value& record) {
  const int64_t format = json::integer(record, "gpuidx_format").value_or(kFormat);
  if (format != kFormat) {
    fail("the record has format {}, and this gpuidx reads format {}", format, kFormat);
  }
}

std::string gpu_alloc_json(const GpuAllocation& allocation) {
  json::Builder out;
  out.array();
  for (const GpuHold& hold : allocation) add_hold(out, hold);
  return out.finish();
}

GpuAllocation read_gpu_alloc(const json::Value& record) {
  GpuAllocation allocation;
  uint64_t gpus = 0;
  for (const json::Value& entry : json::array(record, "gpu_alloc")) {
    allocation.push_back(read_hold(entry));
    gpus += allocation.back().gpus();
    if (gpus > kMaxGpusPerRun) fail("\"gpu_alloc\" names more than {} GPUs", kMaxGpusPerRun);
  }
  return allocation;
}

void add_run_facts(json::Builder& out, const Run& run) {
  out.integer("gpuidx_format", kFormat);
  for_each_run_field([&](RunField field, auto member) {
    const bool is_to_come = field.key == "@end" && run.is_live();
    if (!field.key.empty() && !is_to_come) add_field(out, field, run.*member);
  });
  out.integer("pack_job_id", run.het_job_id).integer("pack_job_offset", run.het_job_offset);
  out.integer("elapsed", run.elapsed());
  if (run.total_cpus) {
    out.number("cpu_hours", static_cast<double>(run.elapsed()) * *run.total_cpus / kHour);
  }
  for (const CarriedField& field : run.carried) out.raw(field.key, field.json);
  if (run.gpu_alloc) out.raw("gpu_alloc", gpu_alloc_json(*run.gpu_alloc));
}

std::string run_facts_json(const Run& run) {
  json::Builder out;
  add_run_facts(out.object(), run);
  return out.finish();
}

std::string run_to_json(const Run& run) {
  json::Builder out;
  add_run_facts(out.object(), run);
  add_derived_fields(out, run);
  return out.finish();
}

Run brief_run_from_json(const json::Value& record, const std::string& default_cluster) {
  if (!record.IsObject()) fail("a record must be a JSON object");
  check_format(record);
  Run run;
  // The stock plugin of 22.05 writes this for some jobs cancelled while pending.
  const bool lacks_start = json::text(record, "@start") == "Unknown";
  for_each_run_field([&](RunField field, auto member) {
    if (field.key.empty() || (lacks_start && field.key == "@start")) return;
    read_field(record, field, run.*member);
  });
  if (const std::string derived = lenient_text(record, "derived_ec"); derived != "0:0")
    run.failed_step_code = derived;
  run.wc_key = lenient_text(record, "wc_key");
  run.parent_accounts = lenient_text(record, "parent_accounts");
  if (run.start == 0) run.start = run.end;

  if (json::find(record, "gpu_alloc") != nullptr) {
    run.gpu_alloc = read_gpu_alloc(record);
  } else if (const json::Value* alike = json::find(record, kEachNodeKey)) {
    run.gpu_alloc = on_each_node(read_hold(*alike), expand_hosts(run.nodes));
  } else if (json::find(record, "gpuidx_format") == nullptr) {
    correct_stock_values(record, run);
  }
  if (run.source.empty()) run.source = "plugin";
  if (!run.nodes.empty() || run.elapsed() > 0) keep_partition_that_ran(run);
  run.wait = wait_of(record, run);
  if (run.cluster.empty()) run.cluster = default_cluster;
  if (run.run_id.empty()) run.run_id = make_run_id(run);
  check_run(run);
  return run;
}

Run run_from_json(const json::Value& record, const std::string& default_cluster) {
  Run run = brief_run_from_json(record, default_cluster);
  read_carried(record, run);
  return run;
}

void keep_partition_that_ran(Run& run) {
  run.partition.resize(std::min(run.partition.size(), run.partition.find(',')));
}

void chain_stock_resizes(std::vector<Run>& runs) {
  std::stable_sort(runs.begin(), runs.end(), [](const Run& a, const Run& b) {
    // Within one second, a job that shrinks has more nodes earlier.
    return std::tie(a.cluster, a.jobid, a.end, b.total_nodes) <
           std::tie(b.cluster, b.jobid, b.end, a.total_nodes);
  });
  for (size_t i = 1; i < runs.size(); ++i) {
    const Run& before = runs[i - 1];
    Run& run = runs[i];
    if (run.cluster != before.cluster || run.jobid != before.jobid) continue;
    const bool is_resent = run.end == before.end && run.nodes == before.nodes;
    run.start = is_resent ? before.start : std::max(run.start, before.end);
    run.run_id = make_run_id(run);
  }
}

}  // namespace gpuidx
