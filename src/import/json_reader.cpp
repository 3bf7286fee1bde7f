// Our records, the stock plugin's documents, search results that hold either, and Slurm's --json.

#include "import/data_frame.h"
#include "import/format_reader.h"
#include "import/json_splitter.h"
#include "import/slurm_json.h"

namespace gpuidx {
namespace {

constexpr size_t kMaxBadInARow = 1000;  // on one line

// From 25.05, jobcomp/kafka can also send a job's start, which has neither a state nor an end.
bool is_unfinished_run(const json::Value& value) {
  const auto has = [&](const char* key) { return json::find(value, key) != nullptr; };
  if (has("state")) return contains(Strings{"RUNNING", "SUSPENDED"}, json::text(value, "state"));
  return has("jobid") && has("@start") && !has("@end") && !has("kind");
}

class JsonReader : public FormatReader {
 public:
  using FormatReader::FormatReader;

  void add_line(std::string_view line, size_t number) override {
    bad_in_a_row_ = 0;
    splitter_.add_line(line, number);
  }

  void finish() override {
    splitter_.finish();
    shown_jobs_.finish();
  }

 private:
  void add_bad(const std::string& reason, size_t line) {
    if (++bad_in_a_row_ > kMaxBadInARow) {
      throw BadFile(line, fmt::format("{} values in a row are no records", kMaxBadInARow));
    }
    out().sink.bad(reason, line);
  }

  void add_record(std::string_view text, size_t line) {
    std::optional<Record> record;
    std::optional<ShownJob> shown;
    SacctRow row{SacctRow::kUnfinished, {}};
    try {
      json::Document document = json::parse(text);
      json::Value& value =
          json::find(document, "_source") != nullptr ? document["_source"] : document;
      if (is_sacct_job(value)) {
        row = read_sacct_job(value);
      } else if (is_squeue_job(value)) {
        shown = read_squeue_job(value);
      } else if (!is_unfinished_run(value)) {
        undo_data_frame(value, document.GetAllocator());
        record = record_from_json(value, out().cluster);
      }
    } catch (const Error& error) {
      return add_bad(error.what(), line);
    }
    bad_in_a_row_ = 0;
    if (record) {
      out().add(std::move(*record), line);
    } else if (shown) {
      shown_jobs_.add(*shown, line);
    } else {
      out().add(std::move(row), line);
    }
  }

  void check_wrapper(std::string_view text, size_t line) {
    try {
      const json::Document wrapper = json::parse(text);
      for (const json::Value& error : json::array(wrapper, "errors")) {
        fail("Slurm reported an error, so jobs may be missing: {:.200}", json::serialize(error));
      }
    } catch (const Error& error) {
      add_bad(error.what(), line);
    }
  }

  JsonSplitter splitter_{{
      [this](std::string_view text, size_t line) { add_record(text, line); },
      [this](std::string_view text, size_t line) { check_wrapper(text, line); },
      [this](const std::string& reason, size_t line) { add_bad(reason, line); },
  }};
  ShownJobs shown_jobs_{out()};
  size_t bad_in_a_row_ = 0;
};

}  // namespace

MaybeReader json_reader(std::string_view line, const HistoryOutput& out) {
  if (!starts_with(trim(line), "{") && !starts_with(trim(line), "[")) return nullptr;
  return std::make_unique<JsonReader>(out);
}

}  // namespace gpuidx
