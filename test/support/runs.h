#pragma once

#include <string>
#include <vector>

#include "record/record.h"
#include "store/writer.h"

namespace gpuidx::test {

// 2026-03-01T00:00:00 UTC
constexpr Time kMarchFirst = 1772323200;

// A COMPLETED run of user "ada" on cluster "lab". `gpus` is like "n1:0,2,n2:1", all of type a100;
// empty means a run on n1 without GPUs. After changing what its id rests on, call make_run_id.
Run make_run(uint32_t jobid, Time start, Time end, const std::string& gpus);

// Writes to a store of either kind, GPU documents included, and makes the records searchable.
// Throws unless all are stored.
void store_records(const std::string& location, const std::vector<Record>& records);
void store_runs(const std::string& location, const std::vector<Run>& runs);

// With their GPU documents. What a busy server puts off is sent again, a few times.
void store_batch(Writer& writer, const std::vector<Record>& batch);

}  // namespace gpuidx::test
