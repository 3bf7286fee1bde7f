#pragma once

#include "base/options.h"
#include "cluster/site_config.h"
#include "query/steps.h"
#include "record/run_filter.h"

namespace gpuidx::cli {

// --store, and the configuration that applies to a command line.
Options store_options();
SiteConfig read_site(const Arguments& arguments);

constexpr Option kMeOption{"me", "", nullptr, "your own jobs, as in squeue"};

constexpr Option kHungAfterOption{"hung-after", "", "LENGTH",
                                  "how long a job must stand still to count as hung", "10m"};
Time read_hung_after(const Arguments& arguments);

// It goes with -S in every command, which gets it as -S and -E.
constexpr Option kPeriodOption{
    "period", "", "PERIOD",
    "in place of -S and -E: 2026-11, 2026, last-month, this-week, yesterday"};
constexpr const char* kPeriodOrWindow =
    "--period takes the place of -S and -E; give one or the other";

// Spells out --period, and operands that stand for -j.
Arguments without_shorthand(Arguments arguments, bool takes_jobs);

// sacct's filters, with --gpu and --type.
Options filter_options();

// Just -S, -E and -M, for commands that take no other filter.
Options window_options();

// Those of -M; none stands for all.
NameSet read_clusters(const Arguments& arguments);

// --steps, for the commands that answer by step, and the steps that it and -j ask for.
Options step_options();
StepSelection read_steps(const Arguments& arguments);

// Options that the command does not have select everything. Without -S the window starts at
// `default_start`, or covers all history if -j is given; without -E it ends now.
RunFilter read_filter(const Arguments& arguments, Time default_start, bool answers_by_step = false);

}  // namespace gpuidx::cli
