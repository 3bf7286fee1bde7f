#include "cli/views/job_fields.h"

#include <fmt/core.h>

#include "base/local_time.h"

namespace gpuidx::cli {
namespace {

constexpr const char* kUnknownCell = "?";

JobField text_field(const char* name, std::string Run::*member) {
  return {{name}, [member](const JobRow& row) { return row.run.*member; }};
}

JobField count_field(const char* name, std::optional<uint32_t> Run::*member) {
  return {{name, Column::kNumber}, [member](const JobRow& row) {
            return row.run.*member ? std::to_string(*(row.run.*member)) : "";
          }};
}

JobField card_field(const char* name, std::string Card::*member) {
  return {{name}, [member](const JobRow& row) { return row.card ? row.card->*member : ""; }};
}

std::string carried_text(const Run& run, const char* key) {
  const std::string* spelled = run.find_carried(key);
  if (spelled == nullptr) return "";
  const json::Document value = json::parse(*spelled);
  if (value.IsString()) return {value.GetString(), value.GetStringLength()};
  return value.IsNull() ? "" : *spelled;
}

JobField carried_field(const char* name, const char* key) {
  return {{name}, [key](const JobRow& row) { return carried_text(row.run, key); }, true};
}

std::string node_cell(const JobRow& row) {
  return row.hold != nullptr && !row.hold->node.empty() ? row.hold->node : row.run.nodes;
}

std::string index_cell(const JobRow& row) {
  if (row.hold == nullptr) return row.run.gpu_alloc ? "" : kUnknownCell;
  return row.hold->indices.empty() ? kUnknownCell : format_indices(row.hold->indices);
}

// A share of 0 stands for one that slurmctld does not show.
bool knows_amount(const JobRow& row) {
  return row.run.gpu_alloc && (row.hold == nullptr || row.hold->share != 0.0);
}

std::string gpus_cell(const JobRow& row) {
  if (!knows_amount(row)) return kUnknownCell;
  return fmt::format("{:.7g}", row.hold != nullptr ? row.hold->weight() : 0);
}

std::string gpu_seconds_cell(const JobRow& row) {
  if (!knows_amount(row)) return kUnknownCell;
  const double weight = row.hold != nullptr ? row.hold->weight() : 0;
  return fmt::format("{:.14g}", weight * static_cast<double>(row.run.elapsed()));
}

std::string total_gpus_cell(const JobRow& row) {
  return row.run.gpu_alloc ? std::to_string(gpu_count(row.run.holds())) : kUnknownCell;
}

std::string gpu_tres_cell(const JobRow& row) {
  return row.run.gpu_alloc ? gpu_tres(row.run.holds()) : kUnknownCell;
}

std::string end_cell(const JobRow& row) {
  return format_local_time(row.run.is_live() ? 0 : row.run.end);
}

std::string eligible_cell(const JobRow& row) {
  return format_local_time(parse_utc(carried_text(row.run, "@eligible")).value_or(0));
}

std::string failed_at_cell(const JobRow& row) {
  const int64_t milliseconds = row.run.step ? row.run.step->failed_at : 0;
  return milliseconds != 0 ? format_local_time(milliseconds / 1000) : "";
}

std::string time_limit_cell(const JobRow& row) {
  const auto seconds = to_uint32(carried_text(row.run, "time_limit"));
  return seconds ? format_duration(*seconds) : "";
}

}  // namespace

const std::vector<JobField>& job_fields() {
  using Row = const JobRow&;
  static const std::vector<JobField> kFields = {
      {{"JobID"}, [](Row row) { return row.run.label(); }},
      {{"JobIDRaw", Column::kNumber}, [](Row row) { return std::to_string(row.run.jobid); }},
      text_field("JobName", &Run::job_name),
      text_field("User", &Run::username),
      count_field("UID", &Run::user_id),
      text_field("Group", &Run::groupname),
      count_field("GID", &Run::group_id),
      text_field("Account", &Run::account),
      text_field("Partition", &Run::partition),
      text_field("QOS", &Run::qos),
      text_field("Cluster", &Run::cluster),
      {{"Node"}, node_cell},
      {{"IDX", Column::kWhole}, index_cell},
      {{"GPUs", Column::kNumber}, gpus_cell},
      {{"Type"}, [](Row row) { return row.hold != nullptr ? row.hold->type : ""; }},
      {{"GRES"}, [](Row row) { return row.hold != nullptr ? row.hold->gres : ""; }},
      {{"GPUSeconds", Column::kNumber}, gpu_seconds_cell},
      {{"TotalGPUs", Column::kNumber}, total_gpus_cell},
      {{"GPUTRES"}, gpu_tres_cell},
      card_field("UUID", &Card::uuid),
      card_field("PCI", &Card::pci_address),
      card_field("Device", &Card::device_file),
      {{"Submit"}, [](Row row) { return format_local_time(row.run.submit); }},
      {{"Start"}, [](Row row) { return format_local_time(row.run.start); }},
      {{"End"}, end_cell},
      {{"Elapsed", Column::kLength}, [](Row row) { return format_duration(row.run.elapsed()); }},
      {{"ElapsedRaw", Column::kNumber}, [](Row row) { return std::to_string(row.run.elapsed()); }},
      {{"Eligible"}, eligible_cell, true},
      {{"Timelimit", Column::kLength}, time_limit_cell, true},
      {{"State"}, [](Row row) { return row.run.state.name(); }},
      text_field("ExitCode", &Run::exit_code),
      carried_field("DerivedExitCode", "derived_ec"),
      text_field("FailedNode", &Run::failed_node),
      text_field("NodeList", &Run::nodes),
      count_field("NNodes", &Run::total_nodes),
      count_field("NCPUS", &Run::total_cpus),
      count_field("AllocCPUS", &Run::total_cpus),
      count_field("AllocNodes", &Run::total_nodes),
      carried_field("AllocTRES", "tres_alloc"),
      carried_field("ReqTRES", "tres_req"),
      text_field("Reservation", &Run::reservation_name),
      count_field("Restarts", &Run::restart_cnt),
      carried_field("WCKey", "wc_key"),
      carried_field("WorkDir", "work_dir"),
      carried_field("Comment", "comment"),
      carried_field("AdminComment", "admin_comment"),
      text_field("Source", &Run::source),
      text_field("RunID", &Run::run_id),
      text_field("Incomplete", &Run::incomplete),
      {{"Batch"}, [](Row row) { return !row.run.batch   ? ""
                                       : *row.run.batch ? "yes"
                                                        : "no"; }},
      {{"FailedAt"}, failed_at_cell},
      {{"FailedIDX", Column::kWhole},
       [](Row row) { return row.run.step ? format_indices(row.run.step->failed_gpus) : ""; }},
      {{"Steps", Column::kNumber},
       [](Row row) { return row.run.step ? std::to_string(row.run.step->count) : ""; }},
  };
  return kFields;
}

}  // namespace gpuidx::cli
