#pragma once

#include "record/record.h"

namespace gpuidx {

// An allocation record keeps the GPU indices that a job was seen to hold while it ran, until a
// source that lacks indices tells how the run ended. In memory it is a live Run that has only its
// ids, source, start, nodes and GPUs, and ends when it was seen.
Record to_allocation_record(const Run& seen);

// Throws Error.
Run allocation_from_json(const json::Value& record);

}  // namespace gpuidx
