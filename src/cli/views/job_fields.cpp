#include "cli/views/job_fields.h"

#include <fmt/core.h>

#include <type_traits>

#include "base/local_time.h"
#include "record/run_fields.h"

namespace gpuidx::cli {
namespace {

constexpr const char* kUnknownCell = "?";

template <typename Value>
JobField member_field(std::string name, Value Run::*member, bool is_moment = false) {
  constexpr bool kIsCount =
      std::is_same_v<Value, uint32_t> || std::is_same_v<Value, std::optional<uint32_t>>;
  const bool is_length = std::is_same_v<Value, Time> && !is_moment;
  const auto cell = [=](const JobRow& row) -> Cell {
    const Value& value = row.run.*member;
    if constexpr (std::is_same_v<Value, std::string>) {
      return value;
    } else if constexpr (std::is_same_v<Value, RunState>) {
      return value.name();
    } else if constexpr (std::is_same_v<Value, std::optional<bool>>) {
      return !value ? "" : *value ? "yes" : "no";
    } else if constexpr (std::is_same_v<Value, Time>) {
      if (is_moment) return format_local_time(value);
      return value != 0 ? Cell::length(value) : "";  // 0 may be unknown
    } else {
      const std::optional<int64_t> number = value;
      return number ? std::to_string(*number) : "";
    }
  };
  return {{std::move(name), kIsCount    ? Column::kNumber
                            : is_length ? Column::kLength
                                        : Column::kText},
          cell};
}

JobField card_field(const char* name, std::string Card::*member) {
  return {{name}, [member](const JobRow& row) { return row.card ? row.card->*member : ""; }};
}

std::string node_cell(const JobRow& row) {
  return row.hold != nullptr && !row.hold->node.empty() ? row.hold->node : row.run.nodes;
}

std::string index_cell(const JobRow& row) {
  if (row.hold == nullptr) return row.run.gpu_alloc ? "" : kUnknownCell;
  return row.hold->indices.empty() ? kUnknownCell : format_indices(row.hold->indices);
}

// The row's GPUs, `times` over. A share of 0 stands for one that slurmctld does not show.
std::string amount_cell(const JobRow& row, double times, int digits) {
  if (!row.run.gpu_alloc || (row.hold != nullptr && row.hold->share == 0.0)) return kUnknownCell;
  return fmt::format("{:.{}g}", row.hold != nullptr ? times * row.hold->weight() : 0, digits);
}

std::string total_gpus_cell(const JobRow& row) {
  return row.run.gpu_alloc ? std::to_string(gpu_count(row.run.holds())) : kUnknownCell;
}

std::string gpu_tres_cell(const JobRow& row) {
  return row.run.gpu_alloc ? gpu_tres(row.run.holds()) : kUnknownCell;
}

std::string eligible_cell(const JobRow& row) {
  return format_local_time(parse_utc(row.run.carried_text("@eligible")).value_or(0));
}

std::string failed_at_cell(const JobRow& row) {
  const int64_t milliseconds = row.run.step ? row.run.step->failed_at : 0;
  return milliseconds != 0 ? format_local_time(milliseconds / 1000) : "";
}

Cell time_limit_cell(const JobRow& row) {
  const std::optional<Time> seconds = row.run.time_limit();
  return seconds ? Cell::length(*seconds) : "";
}

// Those that are more than a field of the run.
std::vector<JobField> computed_fields() {
  using Row = const JobRow&;
  return {
      {{"JobID"}, [](Row row) { return row.run.label(); }},
      {{"Node"}, node_cell},
      {{"IDX", Column::kWhole}, index_cell},
      {{"GPUs", Column::kNumber}, [](Row row) { return amount_cell(row, 1, 7); }},
      {{"Type"}, [](Row row) { return row.hold != nullptr ? row.hold->type : ""; }},
      {{"GRES"}, [](Row row) { return row.hold != nullptr ? row.hold->gres : ""; }},
      {{"GPUSeconds", Column::kNumber},
       [](Row row) { return amount_cell(row, row.run.elapsed(), 14); }},
      {{"TotalGPUs", Column::kNumber}, total_gpus_cell},
      {{"GPUTRES"}, gpu_tres_cell},
      card_field("UUID", &Card::uuid),
      card_field("PCI", &Card::pci_address),
      card_field("Device", &Card::device_file),
      {{"End"}, [](Row row) { return format_local_time(row.run.is_live() ? 0 : row.run.end); }},
      {{"Elapsed", Column::kLength}, [](Row row) { return Cell::length(row.run.elapsed()); }},
      {{"ElapsedRaw", Column::kNumber}, [](Row row) { return std::to_string(row.run.elapsed()); }},
      {{"Eligible"}, eligible_cell, true},
      {{"Timelimit", Column::kLength}, time_limit_cell, true},
      member_field("AllocCPUS", &Run::total_cpus),
      member_field("AllocNodes", &Run::total_nodes),
      {{"FailedAt"}, failed_at_cell},
      {{"FailedIDX", Column::kWhole},
       [](Row row) { return row.run.step ? format_indices(row.run.step->failed_gpus) : ""; }},
      {{"Steps", Column::kNumber},
       [](Row row) { return row.run.step ? std::to_string(row.run.step->count) : ""; }},
  };
}

// Abbreviations and -o ALL depend on it. Columns that it does not name come last.
constexpr std::string_view kColumnOrder =
    "JobID,JobIDRaw,JobName,User,UID,Group,GID,Account,Partition,QOS,Cluster,Node,IDX,GPUs,Type,"
    "GRES,GPUSeconds,TotalGPUs,GPUTRES,UUID,PCI,Device,Submit,Start,End,Elapsed,ElapsedRaw,"
    "Eligible,Timelimit,State,ExitCode,DerivedExitCode,FailedNode,NodeList,NNodes,NCPUS,AllocCPUS,"
    "AllocNodes,AllocTRES,ReqTRES,Reservation,Restarts,WCKey,WorkDir,Comment,AdminComment,Source,"
    "RunID,Incomplete,Batch,FailedAt,FailedIDX,Steps";

std::vector<JobField> all_job_fields() {
  std::vector<JobField> fields = computed_fields();
  for_each_run_field([&](RunField field, auto member) {
    if (field.column.empty()) return;
    fields.push_back(member_field(std::string(field.column), member, field.is_moment()));
  });
  for (const RunField& field : kCarriedFields) {
    const auto cell = [key = field.key](const JobRow& row) { return row.run.carried_text(key); };
    if (!field.column.empty()) fields.push_back({{std::string(field.column)}, cell, true});
  }
  const auto order = split(kColumnOrder, ',');
  const auto place = [&](auto& field) {
    return std::find(order.begin(), order.end(), field.column.name);
  };
  std::stable_sort(fields.begin(), fields.end(),
                   [&](auto& a, auto& b) { return place(a) < place(b); });
  return fields;
}

}  // namespace

const std::vector<JobField>& job_fields() {
  static const std::vector<JobField> kFields = all_job_fields();
  return kFields;
}

}  // namespace gpuidx::cli
