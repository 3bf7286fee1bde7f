#pragma once

#include "base/warnings.h"
#include "query/runs.h"
#include "support/runs.h"
#include "support/shell.h"

namespace gpuidx::test {

constexpr Time march_hour(int hour) { return kMarchFirst + hour * kHour; }

// A question to a directory, as on a machine without Slurm.
inline RunQuery query_of(const Scratch& store, RunFilter filter = {}) {
  SiteConfig site;
  site.store.location = store.path();
  return {site, std::move(filter)};
}

// Those since the last call, a line each.
inline std::string warnings_given() { return join(take_warnings(), "\n"); }

}  // namespace gpuidx::test
