#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <cctype>

#include "analysis/health/advice.h"
#include "base/error.h"
#include "base/file.h"
#include "base/local_time.h"
#include "cli/acting.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "record/health.h"
#include "store/editor.h"
#include "store/elastic/documents.h"

namespace gpuidx::cli {
namespace {

// Those that --kind can name. Others are pruned along with one of them, or never.
std::set<Kind> prunable_kinds() {
  std::set<Kind> kinds;
  for (const Kind kind : all_kinds()) {
    if (rules_of(kind).pruned_with == kind) kinds.insert(kind);
  }
  return kinds;
}

// Slurm takes now-730 for seconds and 1001 for October 1, where one who prunes means days.
Time read_before(const Arguments& arguments) {
  if (!arguments.has("before")) fail("prune needs --before, as in --before now-730days");
  const std::string text = lower(trim(arguments.value("before").value_or("")));
  if (to_integer(text) || (starts_with(text, "now") && std::isdigit(text.back() & 0xff) != 0)) {
    fail("--before {:.40} has no unit; write it as in now-730days, or give a date", text);
  }
  if (ends_with(text, "m") && !ends_with(text, "am") && !ends_with(text, "pm"))
    fail("--before {:.40} could mean minutes or months; write minutes or days", text);
  const Time before = parse_local_time(text);
  if (before > now()) fail("--before {} lies in the future", format_local_time(before));
  return before;
}

bool is_expired(const json::Value& record, Kind kind, Time before) {
  if (kind == Kind::kAction && json::find(record, "jobid") == nullptr) return false;
  const Time end = json::time(record, json::find(record, "@end") != nullptr ? "@end" : "@start");
  if (end == 0 || end >= before) return false;
  return kind != Kind::kHealth || !health::tells_of_damage(health_event_from_json(record));
}

// The file of --save. It is removed again unless it is finished.
class SavedRecords {
 public:
  explicit SavedRecords(const std::string& path)
      : file_(path, O_WRONLY | O_CREAT | O_EXCL),
        stream_(gzdopen(dup(file_.descriptor()), ends_with(path, ".gz") ? "wb" : "wbT")) {}
  SavedRecords(const SavedRecords&) = delete;
  SavedRecords& operator=(const SavedRecords&) = delete;

  ~SavedRecords() {
    gzclose(stream_);
    if (!is_finished_) unlink(file_.path().c_str());
  }

  // zlib keeps a failure for finish(). The editor would take an Error for a bad record.
  void add(const json::Value& record) {
    if (is_gpu_document(record)) return;
    const std::string line = line_of(record);
    gzwrite(stream_, line.data(), line.size());
    hashes_.push_back(stable_hash(line));
    if (json::find(record, "kind") == nullptr)
      hashes_.push_back(stable_hash(json::text(record, "run_id")));
  }

  void finish() {
    if (int code = gzflush(stream_, Z_FINISH); code != Z_OK) {
      const char* cause = gzerror(stream_, &code);
      fail("cannot write {} ({}); nothing was removed", file_.path(),
           cause != nullptr ? cause : "");
    }
    file_.sync();
    sync_directory(parent_of(file_.path()));
    std::sort(hashes_.begin(), hashes_.end());
    is_finished_ = true;
  }

  // A GPU document counts as saved with its run.
  bool has(const json::Value& record) const {
    const std::string key =
        is_gpu_document(record) ? json::text(record, "run_id") : line_of(record);
    return std::binary_search(hashes_.begin(), hashes_.end(), stable_hash(key));
  }

 private:
  static std::string line_of(const json::Value& record) {
    json::Document copy;
    copy.CopyFrom(record, copy.GetAllocator());
    elastic::drop_search_fields(copy);
    return json::serialize(copy) + "\n";
  }

  File file_;
  gzFile stream_;
  std::vector<uint64_t> hashes_;
  bool is_finished_ = false;
};

// Without `acts`, it saves what it would remove. With it, a record that has arrived since then
// stays for the next time.
Tally prune(Editor& store, const std::set<Kind>& chosen, Time before, SavedRecords* saved,
            bool acts) {
  Tally tally;
  for (const Kind kind : all_kinds()) {
    const std::optional<Kind> with = rules_of(kind).pruned_with;
    if (!with || chosen.count(*with) == 0) continue;
    const auto remove = [&](const json::Value& record) -> std::optional<std::string> {
      if (!is_expired(record, kind, before)) return std::nullopt;
      if (saved != nullptr && acts && !saved->has(record)) return std::nullopt;
      if (saved != nullptr && !acts) saved->add(record);
      return "";
    };
    tally.add(kind_name(kind), store.run({kind, remove, before}, acts));
  }
  return tally;
}

int run_prune(const Arguments& arguments) {
  Action action{"all", now(), "prune", read_before(arguments)};
  const std::set<Kind> chosen = parse_kinds(arguments.list("kind"), prunable_kinds());
  for (const Kind kind : chosen) action.kinds.emplace_back(kind_name(kind));
  const bool acts = arguments.has("act");
  const std::optional<std::string> file = arguments.value("save");
  if (file == "-") fail("--save needs a file, so that it is on disk before anything is removed");
  if (file && access(file->c_str(), F_OK) == 0) {
    fail("{} exists, and may hold records that are nowhere else; give --save a new name", *file);
  }
  const StoreOptions store = read_site(arguments).store;
  has_any_run(*open_reader(store, warn), {});  // so that a mistyped store is not created

  const auto editor = open_editor(store, warn);
  const auto saved = file && acts ? std::make_unique<SavedRecords>(*file) : nullptr;
  Tally tally = prune(*editor, chosen, action.before, saved.get(), false);
  if (acts) {
    if (saved) saved->finish();
    editor->begin(to_record(action));
    tally = prune(*editor, chosen, action.before, saved.get(), true);
  }
  fmt::print("{} what ended before {} from {}:\n{}", acts ? "Removed" : "This would remove",
             format_local_time(action.before), printable(store.shown()),
             tally.lines.empty() ? "         0 records\n" : tally.lines);
  if (file) {
    fmt::print("They {} saved in {}, which gpuidx import reads.\n", acts ? "are" : "would be",
               printable(*file));
  }
  fmt::print("{}\n", acts ? "Answers about that time now say that it is not covered." : kOnlyAPlan);
  return 0;
}

const std::string kPrunableNames = "only these: " + kind_names(prunable_kinds());

const Registration kPrune({
    "prune",
    "remove old records from the store",
    "",
    {{"prune --before now-730days", "what two years' retention would remove"},
     {"prune --before now-730days --save old.gz --act", "save it, and remove it"},
     {"prune --before now-90days --kind usage,step --act", "keep the bulky kinds less long"}},
    Options{{"before", "", "TIME", "remove the records that ended earlier"},
            {"kind", "", "LIST", kPrunableNames.c_str()},
            {"save", "", "FILE", "first write them to this new file, compressed if it ends in .gz"},
            kActOption} +
        store_options(),
    run_prune,
    "It applies to every cluster in the store. A card's lasting damage stays. Writers may run\n"
    "meanwhile, and if it is stopped, run it again.",
});

}  // namespace
}  // namespace gpuidx::cli
