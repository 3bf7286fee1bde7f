#pragma once

#include "base/json.h"

namespace gpuidx {

// Takes back what a trip through pandas does to a record: null for the members of other records,
// 1.0 for 1 in a column with gaps, and times with a space, an offset of zero or in milliseconds.
void undo_data_frame(json::Value& record, json::Document::AllocatorType& allocator);

}  // namespace gpuidx
