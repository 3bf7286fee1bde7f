#pragma once

#include "base/options.h"
#include "record/action.h"
#include "store/store_options.h"

// What the commands share that change something only with --act.

namespace gpuidx::cli {

constexpr Option kActOption{"act", "", nullptr, "do it; without this, only the plan is printed"};
constexpr const char* kOnlyAPlan = "Nothing was changed. Add --act to do it.";

// It can be read as soon as this returns. Throws Error.
void store_action(const StoreOptions& store, const Action& action);

// Prints "  1234 run records" for each kind that has any.
void print_kind_counts(const std::vector<std::pair<Kind, uint64_t>>& counts);

}  // namespace gpuidx::cli
