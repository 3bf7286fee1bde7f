#pragma once

#include "store/reader.h"

namespace gpuidx {

// From @start to @end, or for ever. Throws Error if either is no time.
Window span_of(const json::Value& record);

// Whether a member counts as present for RecordFilter::having.
bool is_filled(const json::Value& member);

// The definition of a RecordFilter, which has the last word in every store.
bool matches(const RecordFilter& filter, const json::Value& record);
bool matches(const RecordFilter& filter, const Usage& sum);

}  // namespace gpuidx
