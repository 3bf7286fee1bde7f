#pragma once

// The two kinds of store, between which open_reader and open_writer choose.

#include "store/reader.h"
#include "store/writer.h"

namespace gpuidx::directory {
std::unique_ptr<Reader> open_reader(const StoreOptions& options, WarningSink warn);
std::unique_ptr<Writer> open_writer(const StoreOptions& options);
}  // namespace gpuidx::directory

namespace gpuidx::elastic {
std::unique_ptr<Reader> open_reader(const StoreOptions& options, WarningSink warn);
std::unique_ptr<Writer> open_writer(const StoreOptions& options,
                                    const std::atomic<bool>* cancelled);
}  // namespace gpuidx::elastic
