#pragma once

#include "store/reader.h"
#include "store/writer.h"

namespace gpuidx::elastic {

std::unique_ptr<Writer> open_writer(const StoreOptions& options,
                                    const std::atomic<bool>* cancelled);
std::unique_ptr<Reader> open_reader(const StoreOptions& options, WarningSink warn);

}  // namespace gpuidx::elastic
