#include <fcntl.h>
#include <unistd.h>

#include "store/backends.h"
#include "store/directory/data_file.h"
#include "store/directory/store_root.h"

namespace gpuidx::directory {
namespace {

// Tells the file's writer to go on in another; see Appender::write_lines.
constexpr mode_t kSealedMode = 0444;

struct Rewritten {
  std::string text;
  uint64_t changed = 0;
  uint64_t damaged = 0;
};

Rewritten rewritten(const File& file, const Edit& edit) {
  const std::string text = file.read_at(0, file.size());
  Rewritten result;
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view record = trim(without_bom(line));
    if (record.empty()) continue;
    std::optional<std::string> changed;
    try {
      changed = edit.change(json::parse(record));
    } catch (const Error&) {
      if (line.end() == std::string_view(text).end()) continue;  // torn, and never reported stored
      ++result.damaged;
    }
    result.changed += changed ? 1 : 0;
    if (changed != "") result.text.append(changed ? std::string_view(*changed) : line) += '\n';
  }
  return result;
}

// The index goes first: without one, readers scan; with the old one, they would report a loss.
uint64_t rewrite_file(const File& old, const Edit& edit) {
  const std::string& path = old.path();
  if (fchmod(old.descriptor(), kSealedMode) != 0) fail_errno("close to its writer", path);
  const File sealed(path, O_RDONLY | O_NOFOLLOW);  // NFS then shows all that was written
  const Rewritten result = rewritten(sealed, edit);
  const auto give_up_old = [&] {
    if (File(path, O_RDONLY).status().st_ino != old.status().st_ino) {
      fail("another prune or forget has changed {} meanwhile; run this one again", path);
    }
    remove_file(index_path(path));
    sync_directory(parent_of(path));
  };
  if (result.text.empty()) {
    give_up_old();
    remove_file(path);
  } else {
    replace_file(path, result.text, kSealedMode, [&](const File& draft) {
      draft.sync();
      give_up_old();
    });
    DataFile(edit.kind, path).rebuild_index();
  }
  sync_directory(parent_of(path));
  return result.changed;
}

uint64_t edit_file(const std::string& path, const Edit& edit, bool acts, const WarningSink& warn) {
  const Window window{0, edit.ended_before};
  DataFile data(edit.kind, path);
  if (data.is_outside(window)) return 0;
  if (const std::string loss = data.loss_in(window); !loss.empty()) throw Error(loss);
  if (!data.exists()) return 0;
  const File file(path, O_RDONLY | O_NOFOLLOW);
  const Rewritten trial = rewritten(file, edit);
  if (trial.damaged > 0) {
    warn(fmt::format("{} keeps {} that cannot be read; edit it by hand", path,
                     counted(trial.damaged, "line")));
  }
  return acts && trial.changed > 0 ? rewrite_file(file, edit) : trial.changed;
}

// An editor that was killed leaves a draft, which no later one would edit.
void remove_old_drafts(const std::string& directory) {
  for (const std::string& path : list_drafts(directory)) {
    struct stat status {};
    if (lstat(path.c_str(), &status) == 0 && status.st_mtime < now() - kMinute) remove_file(path);
  }
}

}  // namespace

uint64_t edit_records(const StoreOptions& options, const Edit& edit, bool acts,
                      const WarningSink& warn) {
  const AsOwner as_owner(options.location);
  const File root(options.location, O_RDONLY | O_DIRECTORY);  // a missing store must not look empty
  const std::string directory = kind_directory(options.location, edit.kind);
  uint64_t changed = 0;
  for (const std::string& month : list_months(directory)) {
    if (acts) remove_old_drafts(directory + "/" + month);
    for (const std::string& path : list_data_files(directory + "/" + month)) {
      changed += edit_file(path, edit, acts, warn);
    }
  }
  return changed;
}

}  // namespace gpuidx::directory
