#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "record/erasure.h"
#include "store/backends.h"
#include "store/directory/data_file.h"
#include "store/directory/store_root.h"

namespace gpuidx::directory {
namespace {

// Enough for the record of the action, with its directories, and for a piece of a file.
constexpr uint64_t kRoomToWork = 256 << 10;

// A line that a kill has cut short was never reported stored, so it is dropped.
std::string edited_lines(std::string_view text, const Edit& edit, EditCount& count) {
  std::string result;
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view record = trim(without_bom(line));
    if (record.empty()) continue;
    std::optional<std::string> changed;
    bool is_torn = line.end() == text.end();
    try {
      const json::Document value = json::parse(record);
      is_torn = false;
      changed = edit.change(value);
    } catch (const Error&) {
      const bool names_user = mentions(record, edit.users);
      count.changed += is_torn && names_user ? 1 : 0;
      if (is_torn) continue;
      count.unreadable += edit.users.empty() || names_user ? 1 : 0;
    }
    count.changed += changed ? 1 : 0;
    if (changed != "") result.append(changed ? std::string_view(*changed) : line) += '\n';
  }
  return result;
}

std::string text_of(const std::string& path) {
  const std::optional<File> file = File::open_if_exists(path);
  return file ? file->read_at(0, file->size()) : "";
}

class DirectoryEditor : public Editor {
 public:
  DirectoryEditor(StoreOptions options, WarningSink warn)
      : options_(std::move(options)), warn_(std::move(warn)) {
    options_.keep_free = 0;
  }

  void begin(const Record& action) override {
    const AsOwner as_owner(options_.location);
    lock_.emplace(options_.location + "/.editor", O_RDWR | O_CREAT | O_NOFOLLOW, kFileMode);
    if (flock(lock_->descriptor(), LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK) fail_errno("lock", lock_->path());
      fail("another prune or forget is at work on {}; wait for its end", options_.location);
    }
    make_room(kRoomToWork);
    require_stored(directory::open_writer(options_)->write({action}),
                   "the record of this action was");
  }

  EditCount run(const Edit& edit, bool acts) override {
    const AsOwner as_owner(options_.location);
    const std::string directory = kind_directory(options_.location, edit.kind);
    EditCount count;
    edit_folder(directory, edit, acts, count);
    for (const std::string& month : list_months(directory)) {
      edit_folder(directory + "/" + month, edit, acts, count);
    }
    restore_indices();
    return count;
  }

 private:
  // A kind's own folder has the records of the present, and its months have the others.
  void edit_folder(const std::string& folder, const Edit& edit, bool acts, EditCount& count) {
    // Those of a killed program, which nothing would edit. A writer still at one tries again.
    for (const std::string& draft : list_drafts(folder)) {
      const bool names_user = !edit.users.empty() && mentions(text_of(draft), edit.users);
      count.changed += names_user ? 1 : 0;
      if (acts && (names_user || !describes_present(edit.kind))) remove_file(draft);
    }
    for (const std::string& path : list_data_files(folder)) edit_data_file(path, edit, acts, count);
    if (!describes_present(edit.kind)) return;
    for (const std::string& name : list_directory(folder)) {
      const std::string path = folder + "/" + name;
      const auto text = ends_with(name, ".json") ? try_edit(path, edit, acts, count) : std::nullopt;
      if (!text || !acts) continue;
      if (text->empty()) {
        remove_file(path);
      } else {
        make_room(kRoomToWork);
        replace_file(path, *text, kFileMode, [](const File& draft) { draft.sync(); });
      }
    }
  }

  void edit_data_file(const std::string& path, const Edit& edit, bool acts, EditCount& count) {
    const Window window{0, edit.ended_before};
    DataFile data(edit.kind, path);
    if (data.is_outside(window)) return;
    if (const std::string loss = data.loss_in(window); !loss.empty()) throw Error(loss);
    data.close();
    if (!try_edit(path, edit, acts, count) || !acts) return;
    make_room(std::max(kRoomToWork, File(path, O_RDONLY).size() / 4));
    rewrite_file(path, [&](std::string_view lines) {
      EditCount again;
      return edited_lines(lines, edit, again);
    });
    unindexed_.emplace(edit.kind, path);
    restore_indices();
  }

  void restore_indices() {
    for (const auto& [kind, path] : std::exchange(unindexed_, {})) {
      try {
        if (DataFile file(kind, path); file.exists()) file.rebuild_index();
      } catch (const Error& error) {
        warn_(fmt::format("{}; answers are slower until gpuidx setup has room to make the index",
                          error.what()));
      }
    }
  }

  // What the file should hold, if that is not what it does.
  std::optional<std::string> try_edit(const std::string& path, const Edit& edit, bool acts,
                                      EditCount& count) const {
    const EditCount before = count;
    std::string text = edited_lines(text_of(path), edit, count);
    if (count.unreadable > before.unreadable && !acts) {
      warn_(fmt::format("{} keeps {} that cannot be read; edit it by hand", path,
                        counted(count.unreadable - before.unreadable, "line")));
    }
    return count.changed > before.changed ? std::optional(std::move(text)) : std::nullopt;
  }

  // Indices follow from the lines, so they can lend their room for a while.
  void make_room(uint64_t wanted) {
    if (disk_room(options_.location, 0).room >= wanted) return;
    uint64_t lent = 0;
    for (const Kind kind : all_kinds()) {
      const std::string directory = kind_directory(options_.location, kind);
      for (const std::string& month : list_months(directory)) {
        for (const std::string& path : list_data_files(directory + "/" + month)) {
          const std::optional<File> index = File::open_if_exists(index_path(path));
          if (!index || !DataFile(kind, path).loss_in({}).empty()) continue;
          remove_file(index->path());
          unindexed_.emplace(kind, path);
          if ((lent += index->size()) >= wanted) return;
        }
      }
    }
  }

  StoreOptions options_;
  WarningSink warn_;
  std::optional<File> lock_;
  std::set<std::pair<Kind, std::string>> unindexed_;
};

}  // namespace

std::unique_ptr<Editor> open_editor(const StoreOptions& options, WarningSink warn) {
  return std::make_unique<DirectoryEditor>(options, std::move(warn));
}

}  // namespace gpuidx::directory
