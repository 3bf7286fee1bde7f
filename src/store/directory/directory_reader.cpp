#include <fcntl.h>
#include <unistd.h>

#include "record/run_json.h"
#include "store/backends.h"
#include "store/directory/data_file.h"
#include "store/directory/row_finder.h"
#include "store/directory/store_root.h"
#include "store/reader.h"

namespace gpuidx::directory {
namespace {

// Below these numbers of rows in a block, fetching their lines one by one is the cheaper way.
constexpr size_t kRowsWorthDecoding = 6;
constexpr size_t kRowsWorthOneRead = 128;

// Whether the names alone show that a month holds nothing in the window. A run is stored under a
// time that need not be its start, so months of runs are always opened.
bool can_pass_over(Kind kind, const std::string& month, const Strings& files,
                   const RowFinder& search) {
  if (kind == Kind::kRun) return false;
  if (month < utc_month(search.starts_from(), '-')) return true;
  const Window& window = search.window();
  const auto is_short = [](const std::string& path) { return ends_with(path, kShortSuffix); };
  return month > utc_month(window.to, '-') || (month < utc_month(window.from - kDay, '-') &&
                                               std::all_of(files.begin(), files.end(), is_short));
}

// On NFS, a file that another host replaces goes stale even while it is open.
std::optional<std::string> read_replaceable(const std::string& path) {
  try {
    return read_file(path);
  } catch (const Error&) {
    return read_file(path);
  }
}

// For a line that was checked when it was indexed.
json::Document as_it_is(json::Document record) { return record; }

class DirectoryReader : public Reader {
 public:
  DirectoryReader(std::string root, WarningSink warn)
      : root_(std::move(root)), warn_(std::move(warn)) {}

  void runs(const RunFilter& filter, Detail detail, const RunVisitor& visit) override {
    const auto read = [&](const json::Value& record) {
      return detail == Detail::kBrief ? brief_run_from_json(record) : run_from_json(record);
    };
    const auto use = [&](const Run& run) {
      if (filter.matches(run)) visit(run);
      return true;
    };
    find(Kind::kRun, RowFinder(filter), [&](const Found& found) {
      const bool decodes = detail == Detail::kBrief && found.rows.size() >= kRowsWorthDecoding;
      read_lines(decodes ? decode<Run>(found, use) : found, read, use);
    });
  }

  Window usage_extent() override {
    std::optional<AsOwner> as_owner;
    const std::string directory = open_kind(Kind::kUsage, as_owner);
    const Strings months = list_months(directory);
    if (months.empty()) return kNoTime;
    return {parse_utc(months[0] + "-01T00:00:00").value_or(0), kEndOfTime};
  }

  void usage_sums(const RecordFilter& filter, const Summing& summing, const UsageVisitor& visit_sum,
                  const RecordVisitor& visit_record) override {
    const auto use_sum = [&](const Usage& sum) {
      const bool is_wanted = summing.starts.touches(sum.start, sum.start) && matches(filter, sum);
      if (is_wanted && sum.end <= summing.until) visit_sum(sum);
      return !is_wanted || sum.end <= summing.until;
    };
    find(Kind::kUsage, RowFinder(filter), [&](const Found& found) {
      read_lines(decode<Usage>(found, use_sum), as_it_is, [&](const json::Value& record) {
        const Time start = json::time(record, "@start");
        if (summing.starts.touches(start, start) && matches(filter, record)) visit_record(record);
      });
    });
  }

  void records(Kind kind, const RecordFilter& filter, const RecordVisitor& visit) override {
    const auto use = [&](const json::Value& record) {
      if (matches(filter, record)) visit(record);
    };
    if (describes_present(kind)) return present_records(kind, use);
    find(kind, RowFinder(filter), [&](const Found& found) { read_lines(found, as_it_is, use); });
  }

 private:
  using FoundVisitor = std::function<void(const Found&)>;

  // Root stays root where that will do: the owner may be unable to reach a copy of the store.
  std::string open_kind(Kind kind, std::optional<AsOwner>& as_owner) const {
    if (access(root_.c_str(), R_OK | X_OK) != 0) as_owner.emplace(root_);
    const File root(root_, O_RDONLY | O_DIRECTORY);  // a missing store must not look empty
    return kind_directory(root_, kind);
  }

  void find(Kind kind, const RowFinder& search, const FoundVisitor& visit) {
    std::optional<AsOwner> as_owner;
    const std::string directory = open_kind(kind, as_owner);
    for (const std::string& month : list_months(directory)) {
      const auto list = [&] {
        return list_data_files(directory + "/" + month,
                               [&](std::string_view name) { return !search.rules_out(name); });
      };
      const Strings files = list();
      if (can_pass_over(kind, month, files, search)) continue;
      // A rewrite removes a file's index before it parks any line.
      const bool were_indexed = find_in_month(kind, files, search, visit);
      if (!were_indexed && parked_among(files) != parked_among(list())) {
        fail("{}/{} was rewritten while it was being read; ask again", directory, month);
      }
    }
  }

  void find_in_file(DataFile& file, const RowFinder& search, std::vector<Found>& found) {
    if (file.is_outside(search.window())) return;
    if (const std::string loss = file.loss_in(search.window()); !loss.empty()) warn_(loss);
    for (Block& block : file.blocks()) {
      if (block.head.summary.damaged_lines != 0) report_damage(file, block);
      Rows rows = search.rows_of(file, block);
      if (!rows.empty())
        found.push_back({&file, &block, std::move(rows), file.column(block, kIds)});
    }
  }

  // Returns whether each file was as its index has it.
  bool find_in_month(Kind kind, const Strings& paths, const RowFinder& search,
                     const FoundVisitor& visit) {
    std::vector<DataFile> month;
    month.reserve(paths.size());  // `found` points into it
    std::vector<Found> found;
    for (const std::string& path : paths) {
      find_in_file(month.emplace_back(kind, path), search, found);
      month.back().close();
    }
    drop_duplicates(month, found);
    for (size_t i = 0; i < found.size(); ++i) {
      if (i > 0 && found[i - 1].file != found[i].file) found[i - 1].file->close();
      if (!found[i].rows.empty()) visit(found[i]);
    }
    return std::all_of(month.begin(), month.end(), std::mem_fn(&DataFile::is_as_indexed));
  }

  // Decodes each row and calls `use`. Returns the rows whose lines must be read after
  // all: those that the index cannot give, and those for which `use` returned false.
  template <typename Value, typename Use>
  static Found decode(const Found& found, const Use& use) {
    const std::string dictionary = found.file->column(*found.block, kDictionary);
    const std::string rows = found.file->column(*found.block, kRuns);
    const RunDecoder decoder(dictionary, rows);
    Value value;
    Found rest{found.file, found.block, {}};
    for (const uint16_t row : found.rows) {
      if (!decoder.read(row, value) || !use(value)) rest.rows.push_back(row);
    }
    return rest;
  }

  // An Error from `read` means a damaged line. One from `use` is the caller's own.
  template <typename Read, typename Use>
  void read_line(const std::string& path, uint64_t offset, std::string_view line, const Read& read,
                 const Use& use) {
    std::optional<decltype(read(json::Document()))> value;
    try {
      value.emplace(read(json::parse(line)));
    } catch (const Error& error) {
      return warn_of_line(path, offset, error.what());
    }
    use(*value);
  }

  template <typename Read, typename Use>
  void read_lines(const Found& found, const Read& read, const Use& use) {
    if (found.rows.empty()) return;
    DataFile& file = *found.file;
    const std::string lines = file.column(*found.block, kLines);
    const Summary& summary = found.block->head.summary;
    const bool at_once = found.rows.size() >= kRowsWorthOneRead;
    std::string bytes = at_once ? file.read(summary.begin, summary.end - summary.begin) : "";
    for (const uint16_t row : found.rows) {
      const auto line = item_at<RowLine>(lines, row);
      if (!at_once) bytes = file.read(summary.begin + line.offset, line.size);
      const size_t first = at_once ? std::min<size_t>(line.offset, bytes.size()) : 0;
      read_line(file.path(), summary.begin + line.offset,
                std::string_view(bytes).substr(first, line.size), read, use);
    }
  }

  void present_records(Kind kind, const RecordVisitor& visit) {
    const auto checked = [&](json::Document record) {
      check_record(kind, record);
      return record;
    };
    std::optional<AsOwner> as_owner;
    const std::string directory = open_kind(kind, as_owner);
    for (const std::string& name : list_directory(directory)) {
      const std::string path = directory + "/" + name;
      const auto content = ends_with(name, ".json") ? read_replaceable(path) : std::nullopt;
      if (content) read_line(path, 0, *content, checked, visit);
    }
  }

  void report_damage(DataFile& file, Block& block) {
    const std::string damage = file.column(block, kDamage);
    for (Cursor in(damage); !in.at_end();) {
      const uint64_t offset = in.number();
      warn_of_line(file.path(), offset, in.text());
    }
  }

  void warn_of_line(const std::string& path, uint64_t offset, std::string_view reason) {
    warn_(fmt::format("{}: the damaged line at offset {} is left out: {}", path, offset, reason));
  }

  std::string root_;
  WarningSink warn_;
};

}  // namespace

std::unique_ptr<Reader> open_reader(const StoreOptions& options, WarningSink warn) {
  return std::make_unique<DirectoryReader>(options.location, std::move(warn));
}

}  // namespace gpuidx::directory
