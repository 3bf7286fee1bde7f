#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include "base/disk.h"
#include "base/error.h"
#include "record/erasure.h"
#include "store/backends.h"
#include "store/directory/data_file.h"
#include "store/directory/rewrite.h"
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
    {
      const AsOwner as_owner(options_.location);
      lock_.emplace(options_.location + "/.editor", O_RDWR | O_CREAT | O_NOFOLLOW, kFileMode);
      if (flock(lock_->descriptor(), LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK) fail_errno("lock", lock_->path());
        fail("another prune or forget is at work on {}; wait for its end", options_.location);
      }
      make_room(kRoomToWork);
    }
    require_stored(directory::open_writer(options_)->write({action}),
                   "the record of this action was");
  }

  void finish() override {
    const AsOwner as_owner(options_.location);
    try {
      for (const auto& [kind, path] : unindexed_) {
        if (DataFile file(kind, path); file.exists()) file.rebuild_index();
      }
    } catch (const Error& error) {
      warn_(fmt::format("{}; answers are slower until gpuidx setup has room to make the index",
                        error.what()));
    }
  }

 private:
  EditCount run(const Edit& edit, bool acts) override {
    const AsOwner as_owner(options_.location);
    const File root(options_.location, O_RDONLY | O_DIRECTORY);  // a missing store is not empty
    const std::string directory = kind_directory(options_.location, edit.kind);
    EditCount count;
    if (edit.is_of_gpu_documents) return count;
    if (describes_present(edit.kind)) edit_present(directory, edit, acts, count);
    for (const std::string& month : list_months(directory)) {
      // Only an editor that was killed leaves these, and no later one would edit them.
      for (const std::string& draft : list_drafts(directory + "/" + month)) {
        count.changed += !edit.users.empty() && mentions(text_of(draft), edit.users) ? 1 : 0;
        if (acts) remove_file(draft);
      }
      for (const std::string& path : list_data_files(directory + "/" + month)) {
        edit_data_file(path, edit, acts, count);
      }
    }
    return count;
  }

  void edit_present(const std::string& directory, const Edit& edit, bool acts, EditCount& count) {
    for (const std::string& draft : list_drafts(directory)) {
      if (!mentions(text_of(draft), edit.users)) continue;
      ++count.changed;
      if (acts) remove_file(draft);  // a writer that is still at it tries again
    }
    for (const std::string& name : list_directory(directory)) {
      const std::string path = directory + "/" + name;
      const auto text = ends_with(name, ".json") ? try_edit(path, edit, acts, count) : std::nullopt;
      if (!text || !acts) continue;
      if (text->empty()) {
        remove_file(path);
      } else {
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
    const uint64_t size = File(path, O_RDONLY).size();
    make_room(std::max(kRoomToWork, size / 4));
    rewrite_file(path, [&](std::string_view lines) {
      EditCount again;
      return edited_lines(lines, edit, again);
    });
    if (DataFile rewritten(edit.kind, path);
        rewritten.exists() && room() > 2 * size + kRoomToWork) {
      rewritten.rebuild_index();
    } else {
      unindexed_.emplace(edit.kind, path);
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

  uint64_t room() const { return disk_room(options_.location, 0).room; }

  // Indices follow from the lines, so they can lend their room until the end.
  void make_room(uint64_t wanted) {
    if (room() >= wanted) return;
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
