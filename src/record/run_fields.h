#pragma once

// The fields of a run. Its JSON, the mapping, the directory's index, its columns, the merging of
// copies and what `forget` keeps all follow from these two tables. gpu_alloc has code of its own.

#include "record/run.h"

namespace gpuidx {

enum FieldTrait : unsigned {
  kImpersonal = 1U << 0U,  // `forget` keeps it
  kNotStock = 1U << 1U,    // the stock plugin lacks it, so we map it in the job index
  kFromSacct = 1U << 2U,   // import takes it from sacct's column of the same name
  kEvenEmpty = 1U << 3U,   // an empty text is written too
};

struct RunField {
  std::string_view key;     // empty for a member that is worked out from carried fields
  std::string_view column;  // of `gpuidx jobs`; empty for none
  unsigned traits = 0;

  bool has(FieldTrait trait) const { return (traits & trait) != 0; }
  // Any other Time is a length.
  bool is_moment() const { return !key.empty() && key[0] == '@'; }
};

// Calls `row` with each field and its member. It is no array, so that each call knows the member's
// type and costs no more than code written for it. Groups and reservations are personal, as they
// are often named for their one user.
template <typename Row>
void for_each_run_field(const Row& row) {
  row({"jobid", "JobIDRaw", kImpersonal}, &Run::jobid);
  row({"run_id", "RunID", kImpersonal | kNotStock}, &Run::run_id);
  row({"source", "Source", kImpersonal | kNotStock}, &Run::source);
  row({"cluster", "Cluster", kImpersonal}, &Run::cluster);
  row({"job_name", "JobName"}, &Run::job_name);
  row({"username", "User", kFromSacct}, &Run::username);
  row({"groupname", "Group", kFromSacct}, &Run::groupname);
  row({"account", "Account", kImpersonal | kFromSacct}, &Run::account);
  row({"partition", "Partition", kImpersonal | kFromSacct}, &Run::partition);
  row({"qos", "QOS", kImpersonal | kFromSacct}, &Run::qos);
  row({"reservation_name", "Reservation", kFromSacct}, &Run::reservation_name);
  row({"state", "State", kImpersonal}, &Run::state);
  row({"exit_code", "ExitCode", kImpersonal}, &Run::exit_code);
  row({"failed_node", "FailedNode", kImpersonal | kFromSacct}, &Run::failed_node);
  row({"incomplete", "Incomplete", kImpersonal | kNotStock}, &Run::incomplete);
  row({"array_job_id", "", kImpersonal}, &Run::array_job_id);
  row({"array_task_id", "", kImpersonal}, &Run::array_task_id);
  row({"restart_cnt", "Restarts", kImpersonal | kNotStock | kFromSacct}, &Run::restart_cnt);
  row({"user_id", "UID", kFromSacct}, &Run::user_id);
  row({"group_id", "GID", kFromSacct}, &Run::group_id);
  row({"total_nodes", "NNodes", kImpersonal | kFromSacct}, &Run::total_nodes);
  row({"total_cpus", "NCPUS", kImpersonal | kFromSacct}, &Run::total_cpus);
  row({"het_job_id", "", kImpersonal}, &Run::het_job_id);
  row({"het_job_offset", "", kImpersonal}, &Run::het_job_offset);
  row({"batch", "Batch", kImpersonal}, &Run::batch);
  row({"@submit", "Submit", kImpersonal}, &Run::submit);
  row({"@start", "Start", kImpersonal}, &Run::start);
  row({"@end", "", kImpersonal}, &Run::end);
  row({"nodes", "NodeList", kImpersonal | kFromSacct | kEvenEmpty}, &Run::nodes);
  row({"suspended_seconds", "Suspended", kImpersonal | kNotStock}, &Run::suspended_seconds);
  row({"@suspended_until", "", kImpersonal | kNotStock}, &Run::suspended_until);
  row({}, &Run::failed_step_code);
  row({}, &Run::wc_key);
  row({}, &Run::parent_accounts);
  row({}, &Run::wait);
}

// Those of Run::carried that need more than being carried along. Only texts have a column.
constexpr RunField kCarriedFields[] = {
    {"derived_ec", "DerivedExitCode", kImpersonal},
    {"tres_alloc", "AllocTRES", kImpersonal | kFromSacct},
    {"tres_req", "ReqTRES", kImpersonal | kFromSacct},
    {"work_dir", "WorkDir", kFromSacct},
    {"wc_key", "WCKey", kFromSacct},
    {"comment", "Comment"},
    {"admin_comment", "AdminComment", kFromSacct},
    {"cpus_per_task", "", kImpersonal},
    {"jobstats", "", kImpersonal},
    {"parent_accounts", "", kImpersonal},
    {"time_limit", "", kImpersonal},
};

}  // namespace gpuidx
