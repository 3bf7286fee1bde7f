#include <map>

#include "base/json.h"
#include "cli/kibana/objects.h"

namespace gpuidx::cli::kibana {
namespace {

// Names with spaces between them, by the server's type.
struct FieldNames {
  const char* keyword;
  const char* whole;
  const char* fraction;
  const char* date;
  const char* boolean = "";
};

constexpr FieldNames kOfEveryDocument = {"cluster", "gpuidx_format", "", "@start @end"};
constexpr FieldNames kOfUsage = {
    "job_index kind record_id node gpu_id gpu_uuid username unmeasured",
    "jobid gpu_index mem_max_bytes mem_total_bytes xids timeline_step util_timeline busy_timeline "
    "memory_util_timeline power_timeline clock_timeline spinning_seconds low_clock_seconds",
    "sampled_seconds idle_seconds util_mean util_max energy_joules", ""};

// In the order of Documents. The state's also has those of usage.
constexpr FieldNames kOwnFields[] = {
    {"run_id source job_name username groupname account parent_accounts partition qos "
     "reservation_name wc_key state exit_code derived_ec failed_node incomplete nodes alloc_node "
     "excluded_nodes orig_dependency features container work_dir std_in std_out std_err tres_req "
     "tres_alloc tres_req_raw tres_alloc_raw sluid original_sluid comment admin_comment script "
     "gpu_ids gpu_nodes gpu_types gpu_tres",
     "jobid array_job_id array_task_id het_job_id het_job_offset pack_job_id pack_job_offset "
     "restart_cnt user_id group_id total_nodes total_cpus ntasks ntasks_per_node ntasks_per_tres "
     "cpus_per_task priority time_limit elapsed @queue_wait suspended_seconds gpu_count",
     "cpu_hours gpu_seconds", "@submit @eligible @suspended @suspended_until", "batch"},
    {"job_index node gpu_id gpu_type gres run_id source job_name username account partition qos "
     "reservation_name state exit_code failed_node",
     "jobid array_job_id het_job_id gpu_index gpu_count", "share gpu_seconds", ""},
    kOfUsage,
    {"job_index kind record_id node gpu_id gpu_ids failed_gpu_ids username step_id last_step_id "
     "exit_code worker_exit_code",
     "jobid gpu_index failed_task step_count", "", "failed_at"},
    {"action attempt reason label digests kinds run_id source nodes event ends detail checks "
     "pci_address device_file model serial part_number vbios driver gpu_type status usernames "
     "gpus.type leaked.type gpuidx_version last_error forward forward_error privacy_error "
     "uncounted_gres cards.gpu_uuid cards.trouble",
     "xid count pid jobids gpu_count gpus.count leaked.gpu_index max_gap grace_seconds backlog "
     "set_aside dropped gpu_backlog gpu_dropped store_room store_disk spool_room spool_disk "
     "cards.gpu_index cards.nvlinks",
     "returned_gpu_seconds cards.energy_counter",
     "@seen @booted @before @idle_since recording_since delivered_through oldest_waiting "
     "last_dropped last_error_time not_recording.@start not_recording.@end",
     "down stopped failing gpu_documents_complete"}};

// The server's type of each.
std::map<std::string, std::string> types_in(Documents documents) {
  std::map<std::string, std::string> types;
  const auto add = [&](const FieldNames& names) {
    for (const auto& [list, type] : {std::pair(names.keyword, "keyword"),
                                     {names.whole, "long"},
                                     {names.fraction, "double"},
                                     {names.date, "date"},
                                     {names.boolean, "boolean"}}) {
      for (const std::string_view name : split(list, ' ')) types[std::string(name)] = type;
    }
  };
  add(kOfEveryDocument);
  add(kOwnFields[static_cast<size_t>(documents)]);
  if (documents == Documents::kState) add(kOfUsage);
  return types;
}

json::Builder& add_field(json::Builder& out, const std::string& name, const std::string& type) {
  const bool is_string = type == "keyword" || type == "text";
  out.object().text("name", name).texts("esTypes", {type}).integer("count", 0);
  out.text("type", is_string ? "string" : type == "long" || type == "double" ? "number" : type);
  out.boolean("scripted", false)
      .boolean("searchable", true)
      .boolean("aggregatable", type != "text");
  return out.boolean("readFromDocValues", type != "text");
}

}  // namespace

std::string fields_of(Documents documents) {
  json::Builder out;
  out.array();
  for (const auto& [name, type] : types_in(documents)) {
    // A job index that the stock plugin began has text where ours has keywords.
    add_field(out, name, type == "keyword" && documents == Documents::kJobs ? "text" : type).end();
    if (type != "keyword") continue;
    add_field(out, name + ".keyword", type).object("subType").object("multi").text("parent", name);
    out.end().end().end();
  }
  return out.finish();
}

std::string formats_of(Documents documents) {
  json::Builder out;
  out.object();
  for (const auto& [name, type] : types_in(documents)) {
    if (type == "double" && ends_with(name, "_seconds")) {
      out.raw(
          name,
          R"({"id":"duration","params":{"inputFormat":"seconds","outputFormat":"asHours","outputPrecision":1}})");
    } else if (type == "long" &&
               (starts_with(name, "jobid") || ends_with(name, "_id") || name == "pid")) {
      out.raw(name, R"({"id":"number","params":{"pattern":"0"}})");
    }
  }
  return out.finish();
}

}  // namespace gpuidx::cli::kibana
