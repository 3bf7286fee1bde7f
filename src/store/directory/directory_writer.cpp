#include <fcntl.h>

#include <map>

#include "store/backends.h"
#include "store/directory/appender.h"

namespace gpuidx::directory {
namespace {

// Each holds a block in memory. An import in no order of time needs one for every month.
constexpr size_t kMaxAppenders = 240;

// Nothing, and a rejection, for a record that readers would take for damage.
std::optional<IndexRow> admit(const Record& record, Receipt& receipt) {
  try {
    if (record.json.find('\n') != std::string::npos) fail("it is more than one line");
    return read_index_row(record.kind, record.json);
  } catch (const Error& error) {
    receipt = {Receipt::kRejected, error.what()};
    return std::nullopt;
  }
}

bool share_file_system(const std::string& one, const std::string& other) {
  struct stat first {};
  struct stat second {};
  return stat(one.c_str(), &first) == 0 && stat(other.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev;
}

uint64_t bytes_waiting_in(const std::string& spool) {
  try {
    return bytes_in(spool + "/new") + bytes_in(spool + "/retry");
  } catch (const Error&) {
    return 0;  // a writer that may not look into it leaves the whole room
  }
}

class DirectoryWriter : public Writer {
 public:
  using Writer::Writer;

  std::vector<Receipt> write(const std::vector<Record>& records) override {
    const StoreRoot root(options_);
    uint64_t bytes_left = room().room;
    std::vector<Receipt> receipts(records.size());
    std::map<Target, std::vector<NewLine>> batches;
    for (size_t i = 0; i < records.size(); ++i) {
      const Record& record = records[i];
      std::optional<IndexRow> row = admit(record, receipts[i]);
      if (!row) continue;
      // The mark takes no new room, and is how readers learn that there is none.
      if (record.kind != Kind::kMark && record.json.size() >= bytes_left) {
        receipts[i] = {Receipt::kRetry,
                       fmt::format("the file system of {} has no free space above the margin "
                                   "(keep_free) and the spool's room",
                                   options_.location)};
        continue;
      }
      bytes_left -= std::min<uint64_t>(bytes_left, record.json.size());
      if (describes_present(record.kind)) {
        replace(root, record, row->id);
      } else {
        std::vector<NewLine>& batch = batches[target_of(record, *row)];
        batch.push_back({record.json, std::move(*row)});
      }
    }
    for (const auto& [target, lines] : batches) append(root, target, lines);
    return receipts;
  }

  std::optional<std::string> read_back(const Record& record) override {
    const AsOwner as_owner(options_.location);
    return read_file(path_of(record, read_index_row(record.kind, record.json).id)).value_or("");
  }

  // Beside the margin, it leaves a spool on its file system room to grow, so that records wait
  // and are not lost when the store is full.
  DiskRoom room() const override {
    const StoreRoot root(options_);
    DiskRoom left = disk_room(options_.location, options_.keep_free);
    if (options_.keep_free == uint64_t{0}) return left;
    // The default store lies beside the plugin's spool, which any writer can see.
    for (const std::string& spool : {parent_of(options_.location) + "/spool", options_.spool}) {
      if (!share_file_system(spool, options_.location)) continue;
      const uint64_t reserved = spool_share(options_.spool_max, left);
      // What waits has its room already. Counting it twice would keep a long spool from draining.
      left.room -= std::min(left.room, reserved - std::min(reserved, bytes_waiting_in(spool)));
      break;
    }
    return left;
  }

 private:
  using Target = std::pair<std::string, std::string>;  // a directory and a suffix

  Target target_of(const Record& record, const IndexRow& row) const {
    const bool is_short = rules_of(record.kind).is_bulky() && row.span.to - row.span.from < kDay;
    const bool is_own =
        !row.run && contains(row.terms, std::pair(kNodeTerms, term_of(options_.node)));
    return {kind_directory(options_.location, record.kind) + "/" + utc_month(record.time, '-'),
            node_label(is_own ? options_.node : "").append(is_short ? kShortSuffix : kDataSuffix)};
  }

  void append(const StoreRoot& root, const Target& target, const std::vector<NewLine>& lines) {
    const bool has_imported = std::any_of(lines.begin(), lines.end(), [](const NewLine& line) {
      return line.row.run && !line.row.run->is_first_hand();
    });
    // Taken out while in use, so that one that throws is gone.
    auto kept = appenders_.extract(target);
    const bool continues =
        kept && kept.mapped().can_continue() && (!has_imported || kept.mapped().is_last());
    Appender appender =
        continues ? std::move(kept.mapped()) : Appender(target.first, target.second);
    try {
      appender.append(root, lines);
    } catch (const FileSealed&) {
      appender = Appender(target.first, target.second);
      appender.append(root, lines);
    }
    if (appenders_.size() == kMaxAppenders) appenders_.erase(appenders_.begin());
    appenders_.emplace(target, std::move(appender));
  }

  std::string path_of(const Record& record, const RowId& id) const {
    return fmt::format("{}/{:08x}{:08x}{:08x}.json", kind_directory(options_.location, record.kind),
                       id.words[0], id.words[1], id.words[2]);
  }

  void replace(const StoreRoot& root, const Record& record, const RowId& id) const {
    const std::string path = path_of(record, id);
    root.make(parent_of(path));
    replace_file(path, record.json + "\n", kFileMode);
    File(path, O_RDONLY).sync();
  }

  std::map<Target, Appender> appenders_;
};

}  // namespace

std::unique_ptr<Writer> open_writer(const StoreOptions& options) {
  return std::make_unique<DirectoryWriter>(options);
}

}  // namespace gpuidx::directory
