#include "store/editor.h"

#include "store/backends.h"

namespace gpuidx {

std::unique_ptr<Editor> open_editor(const StoreOptions& options, WarningSink warn) {
  return options.is_directory() ? directory::open_editor(options, std::move(warn))
                                : elastic::open_editor(options, std::move(warn));
}

}  // namespace gpuidx
