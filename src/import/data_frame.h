#pragma once

#include "base/json.h"

namespace gpuidx {

// Takes back what a trip through pandas does to a record: null for the members of other records,
// 1.0 for 1 or true in a column with gaps, numbers for texts of digits, and times with a space, an
// offset of zero or in milliseconds.
void undo_data_frame(json::Value& record, json::Document::AllocatorType& allocator);

}  // namespace gpuidx
