#pragma once

#include "base/file.h"
#include "store/directory/block.h"

namespace gpuidx::directory {

// Makes the block that starts at `begin`, from the file's bytes before `end`. A torn last line is
// left out, so the block may cover nothing.
BlockBuilder scan_block(Kind kind, const File& data, uint64_t begin, uint64_t end);

}  // namespace gpuidx::directory
