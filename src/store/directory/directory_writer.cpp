#include <fcntl.h>

#include <map>

#include "store/backends.h"
#include "store/directory/appender.h"
#include "store/room.h"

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

class DirectoryWriter : public Writer {
 public:
  using Writer::Writer;

  std::vector<Receipt> write(const std::vector<Record>& records) override {
    const StoreRoot root(options_);
    uint64_t room = store_room(options_).room;
    std::vector<Receipt> receipts(records.size());
    std::map<Target, std::vector<NewLine>> batches;
    for (size_t i = 0; i < records.size(); ++i) {
      const Record& record = records[i];
      std::optional<IndexRow> row = admit(record, receipts[i]);
      if (!row) continue;
      // The mark takes no new room, and is how readers learn that there is none.
      if (record.kind != Kind::kMark && record.json.size() >= room) {
        receipts[i] = {Receipt::kRetry,
                       fmt::format("the file system of {} has no free space above the margin "
                                   "(keep_free) and the spool's room",
                                   options_.location)};
        continue;
      }
      room -= std::min<uint64_t>(room, record.json.size());
      if (describes_present(record.kind)) {
        replace(root, record, row->id);
      } else {
        std::vector<NewLine>& batch = batches[target_of(record, row->span)];
        batch.push_back({record.json, std::move(*row)});
      }
    }
    for (const auto& [target, lines] : batches) append(root, target, lines);
    return receipts;
  }

 private:
  using Target = std::pair<std::string, std::string_view>;  // a directory and a suffix

  Target target_of(const Record& record, const Window& span) const {
    const bool is_short = rules_of(record.kind).is_bulky() && span.to - span.from < kDay;
    return {kind_directory(options_.location, record.kind) + "/" + utc_month(record.time, '-'),
            is_short ? kShortSuffix : kDataSuffix};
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

  void replace(const StoreRoot& root, const Record& record, const RowId& id) const {
    const std::string directory = kind_directory(options_.location, record.kind);
    const std::string path =
        fmt::format("{}/{:08x}{:08x}{:08x}.json", directory, id.words[0], id.words[1], id.words[2]);
    root.make(directory);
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
