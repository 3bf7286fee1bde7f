#pragma once

#include <vector>

#include "store/reader.h"

namespace gpuidx::test {

// Each compares a reader's answer with brute force over what was written, and returns how many
// runs or records matched.

size_t require_same_runs(Reader& reader, const std::vector<Run>& truth, const RunFilter& filter,
                         Detail detail);

size_t require_same_records(Reader& reader, const std::vector<Record>& truth,
                            const RecordFilter& filter);

// Returns the GPU time that the store summed itself, as a part of all.
double require_same_gpu_time(Reader& reader, const std::vector<Run>& truth, const RunFilter& filter,
                             const Grouping& grouping);

// Collects its warnings in `warnings`; without that, a warning fails the test.
std::unique_ptr<Reader> reader_of(const std::string& location, Strings* warnings = nullptr);

}  // namespace gpuidx::test
