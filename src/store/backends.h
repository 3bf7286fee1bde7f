#pragma once

// The two kinds of store and the way through `gpuidx serve`, between which open_reader, open_writer
// and open_editor choose.

#include "store/editor.h"
#include "store/reader.h"
#include "store/writer.h"

namespace gpuidx::directory {
std::unique_ptr<Reader> open_reader(const StoreOptions& options, WarningSink warn);
std::unique_ptr<Writer> open_writer(const StoreOptions& options);
std::unique_ptr<Editor> open_editor(const StoreOptions& options, WarningSink warn);
}  // namespace gpuidx::directory

namespace gpuidx::served {
std::unique_ptr<Reader> open_reader(const std::string& socket, WarningSink warn);
}  // namespace gpuidx::served

namespace gpuidx::elastic {
std::unique_ptr<Reader> open_reader(const StoreOptions& options, WarningSink warn);
std::unique_ptr<Writer> open_writer(const StoreOptions& options,
                                    const std::atomic<bool>* cancelled);
std::unique_ptr<Editor> open_editor(const StoreOptions& options, WarningSink warn);
}  // namespace gpuidx::elastic
