#pragma once

// Slurm's internal headers, and every difference between the releases that we support.
// Include this last: Slurm's headers define many short macros.

#include <atomic>
#include <string>

#undef PACKAGE
#undef PACKAGE_BUGREPORT
#undef PACKAGE_NAME
#undef PACKAGE_STRING
#undef PACKAGE_TARNAME
#undef PACKAGE_URL
#undef PACKAGE_VERSION
#undef VERSION

extern "C" {
#include <config.h>
#include <slurm/slurm.h>

#define GPUIDX_SLURM_SINCE(year, month) (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(year, month, 0))

#if !GPUIDX_SLURM_SINCE(22, 5)
#error "jobcomp/gpuidx needs Slurm 22.05 or later"
#endif

// From 23.11 a struct has a member of this name.
#define operator slurm_operator
#include <src/common/assoc_mgr.h>
#include <src/common/job_resources.h>
#include <src/common/node_conf.h>
#include <src/common/plugin.h>
#include <src/common/read_config.h>
#include <src/common/run_in_daemon.h>
#include <src/common/xmalloc.h>
#include <src/common/xstring.h>
#include <src/slurmctld/slurmctld.h>
#if GPUIDX_SLURM_SINCE(23, 2)
#include <src/interfaces/gres.h>
#else
#include <src/common/gres.h>
#endif
#if GPUIDX_SLURM_SINCE(26, 5)
#include <src/common/sluid.h>
#endif
#undef operator

// Only slurmctld has it, and sacct -c loads the plugin too.
// NOLINTNEXTLINE(readability-redundant-declaration)
buf_t* get_job_script(const job_record_t* job) __attribute__((weak));
}

// The hooks' names and parameters.
#if GPUIDX_SLURM_SINCE(25, 5)
#define GPUIDX_END_HOOK jobcomp_p_record_job_end(job_record_t* job, uint32_t event)
#define GPUIDX_EVENT event
#define GPUIDX_HAS_START_HOOK
#else
#define GPUIDX_END_HOOK jobcomp_p_log_record(job_record_t* job)
#define GPUIDX_EVENT 0
#endif
#if GPUIDX_SLURM_SINCE(23, 2)
#define GPUIDX_SET_LOCATION jobcomp_p_set_location()
#define GPUIDX_LOCATION nullptr
#else
#define GPUIDX_SET_LOCATION jobcomp_p_set_location(char* location)
#define GPUIDX_LOCATION location
#endif

namespace gpuidx::slurm {

using List = decltype(job_record_t::gres_list_alloc);

// Another plugin's entry points, which Slurm's loader fills in the order of kHookNames.
struct Hooks {
#if GPUIDX_SLURM_SINCE(23, 2)
  int (*set_location)();
  int locate(char* /*location*/) const { return set_location(); }
#else
  int (*locate)(char*);
#endif
  List (*get_jobs)(slurmdb_job_cond_t*);
#ifdef GPUIDX_HAS_START_HOOK
  int (*end)(job_record_t*, uint32_t);
  int (*start)(job_record_t*, uint32_t);
#else
  int (*log_record)(job_record_t*);
  int end(job_record_t* job, uint32_t /*event*/) const { return log_record(job); }
  int start(job_record_t* /*job*/, uint32_t /*event*/) const { return SLURM_SUCCESS; }
#endif
};

constexpr const char* kHookNames[] = {
    "jobcomp_p_set_location",
    "jobcomp_p_get_jobs",
#ifdef GPUIDX_HAS_START_HOOK
    "jobcomp_p_record_job_end",
    "jobcomp_p_record_job_start",
#else
    "jobcomp_p_log_record",
#endif
};
static_assert(sizeof(Hooks) == sizeof kHookNames);

inline std::string text(const char* maybe_null) { return maybe_null != nullptr ? maybe_null : ""; }

// Whether Slurm allocated the object at the size that our headers give its type. A vendor's patch
// can change a struct without changing the release that the loader checks.
template <typename Struct>
bool has_our_layout(const Struct* object) {
  return xsize(const_cast<Struct*>(object)) == sizeof(Struct);
}

// `visit` is called through Slurm's code, so it must not throw.
template <typename Visit>
void for_each_gres(List list, Visit visit) {
  const auto call = [](void* item, void* visitor) noexcept {
    (*static_cast<Visit*>(visitor))(static_cast<const gres_state_t*>(item));
    return 0;
  };
  if (list != nullptr) list_for_each(list, call, &visit);
}

inline const gres_state_t* find_gres(List list, std::string_view name) {
  const gres_state_t* found = nullptr;
  for_each_gres(list, [&](const gres_state_t* item) {
    if (found == nullptr && item->gres_name != nullptr && item->gres_name == name) found = item;
  });
  return found;
}

// Shards or MPS taken of each GPU of one node, or null where only the node's total is kept.
inline const uint64_t* units_per_gpu([[maybe_unused]] const gres_job_state_t& gres,
                                     [[maybe_unused]] uint32_t offset,
                                     [[maybe_unused]] size_t gpus) {
#if GPUIDX_SLURM_SINCE(23, 11)
  uint64_t** by_node = gres.gres_per_bit_alloc;
  uint64_t* units = by_node != nullptr ? by_node[offset] : nullptr;
  return units != nullptr && xsize(units) >= gpus * sizeof *units ? units : nullptr;
#else
  return nullptr;
#endif
}

// A shrink does not move those amounts along with the job's other arrays.
constexpr bool kShrinkMisalignsUnits = GPUIDX_SLURM_SINCE(23, 11);

// What the stock plugin writes for a job without a container.
constexpr const char* kNoContainer = GPUIDX_SLURM_SINCE(23, 2) ? "null" : "\"\"";

inline const char* failed_node([[maybe_unused]] const job_record_t& job) {
#if GPUIDX_SLURM_SINCE(23, 2)
  return job.failed_node;
#else
  return nullptr;
#endif
}

// Adds the fields that the stock plugin gained after 22.05.
template <typename Fields>
void add_later_stock_fields([[maybe_unused]] const job_record_t& job,
                            [[maybe_unused]] const char* features,
                            [[maybe_unused]] Fields& fields) {
#if GPUIDX_SLURM_SINCE(23, 2)
  fields.text("features", features);
#endif
#if GPUIDX_SLURM_SINCE(23, 11)
  fields.text("tres_req_raw", job.tres_req_str);
  fields.text("tres_alloc_raw", job.tres_alloc_str);
#endif
#if GPUIDX_SLURM_SINCE(24, 5)
  if (job.priority < NO_VAL) fields.number("priority", job.priority);
#endif
#if GPUIDX_SLURM_SINCE(26, 5)
  char sluid[SLUID_STR_BYTES];
  print_sluid(job.db_index, sluid, sizeof sluid);
  fields.text("sluid", sluid);
  if (job.step_id.sluid != 0) {
    print_sluid(job.step_id.sluid, sluid, sizeof sluid);
    fields.text("original_sluid", sluid);
  }
  fields.text("admin_comment", job.admin_comment);
#endif
}

}  // namespace gpuidx::slurm
