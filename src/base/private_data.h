#pragma once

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

}  // namespace gpuidx
