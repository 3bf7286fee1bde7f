#include "store/directory/directory.h"
#include "store/elastic/elastic.h"

namespace gpuidx {

std::unique_ptr<Writer> open_writer(const StoreOptions& options,
                                    const std::atomic<bool>* cancelled) {
  return options.is_directory() ? directory::open_writer(options)
                                : elastic::open_writer(options, cancelled);
}

std::unique_ptr<Reader> open_reader(const StoreOptions& options, WarningSink warn) {
  return options.is_directory() ? directory::open_reader(options, std::move(warn))
                                : elastic::open_reader(options, std::move(warn));
}

}  // namespace gpuidx
