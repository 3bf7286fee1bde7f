#pragma once

#include "base/error.h"
#include "base/text.h"

// The value of PrivateData, in slurm.conf or in slurmdbd.conf.

namespace gpuidx {

// Whether it names `word`, such as "job" or "node". Slurm too looks only for the singular,
// anywhere in the value.
inline bool hides(std::string_view private_data, std::string_view word) {
  const std::string value = lower(private_data);
  return value.find(word) != std::string::npos || value.find("all") != std::string::npos;
}

// A store shows every job, and so everyone's usage too.
inline bool closes_store(std::string_view private_data) {
  return hides(private_data, "job") || hides(private_data, "usage");
}

// slurmdbd.conf's value in what `sacctmgr show configuration` prints. That starts with slurm.conf's
// settings, and has no others while slurmdbd is down; this throws Error then.
inline std::string slurmdbd_private_data(const std::string& answer) {
  const size_t line = answer.find("\nPrivateData", answer.find("SlurmDBD configuration"));
  if (line == std::string::npos) fail("sacctmgr show configuration gets no answer from slurmdbd");
  const size_t value = answer.find('=', line) + 1;
  return std::string(trim(answer.substr(value, answer.find('\n', value) - value)));
}

}  // namespace gpuidx
