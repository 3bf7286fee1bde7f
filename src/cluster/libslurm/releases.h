#pragma once

// Slurm's public headers, and all that differs in them from 22.05 to 26.05.

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <slurm/slurmdb.h>

#include <optional>

namespace gpuidx::libslurm {

// List and ListIterator were renamed, so no code here spells their types.
using SlurmList = decltype(slurm_list_create(nullptr));

inline uint32_t job_id_of(const slurm_job_info_t& job) {
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
  return job.step_id.job_id;
#else
  return job.job_id;
#endif
}

inline std::optional<uint32_t> restarts_of([[maybe_unused]] const slurmdb_job_rec_t& job) {
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(24, 11, 0)
  return job.restart_cnt;
#else
  return std::nullopt;
#endif
}

inline void include_deleted(slurmdb_qos_cond_t& wanted) {
#ifdef QOS_COND_FLAG_WITH_DELETED
  wanted.flags |= QOS_COND_FLAG_WITH_DELETED;
#else
  wanted.with_deleted = 1;
#endif
}

}  // namespace gpuidx::libslurm
