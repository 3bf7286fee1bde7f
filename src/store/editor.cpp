#include "store/editor.h"

#include "store/backends.h"

namespace gpuidx {

uint64_t edit_records(const StoreOptions& options, const Edit& edit, bool acts,
                      const WarningSink& warn) {
  if (!describes_present(edit.kind)) {
    return options.is_directory() ? directory::edit_records(options, edit, acts, warn)
                                  : elastic::edit_records(options, edit, acts, warn);
  }
  // These are replaced by writing them.
  std::vector<Record> changed;
  open_reader(options, warn)->records(edit.kind, {}, [&](const json::Value& record) {
    if (const auto text = edit.change(record))
      changed.push_back(record_from_json(json::parse(*text)));
  });
  if (acts && !changed.empty()) {
    const auto writer = open_writer(options);
    require_stored(writer->write(changed), "a changed record was");
    writer->make_searchable();
  }
  return changed.size();
}

}  // namespace gpuidx
