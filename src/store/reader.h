#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>

#include "record/dimensions.h"
#include "record/record.h"
#include "record/run_filter.h"
#include "record/usage.h"
#include "store/store_options.h"

namespace gpuidx {

enum class Detail {
  kBrief,  // may leave Run::carried empty, which is much faster
  kWhole,
};

// Which records other than runs. An empty member matches everything.
struct RecordFilter {
  Window window;  // against @start to @end; a record without @end lasts for ever
  NameSet clusters = {};
  NameSet nodes = {};
  std::set<uint32_t> jobids = {};
  std::string having = {};  // a member that must be present and not an empty list, such as "xids"
  // Of a health record, its Xid's number or other event, or what it "ends". Of a card record, its
  // UUID.
  NameSet keys = {};
  Time starts_from = 0;
};

inline RecordFilter records_with(const char* member, Window window = {}, NameSet clusters = {}) {
  return {window, std::move(clusters), {}, {}, member};
}

// Which usage records a store may add up.
struct Summing {
  Window starts;              // of those that are wanted at all
  Time until = 0;             // only those that end by then may be summed
  bool names_owners = false;  // else a sum may lack its user's name, which is quicker
};

// What a visitor is given is valid only during the call.
using RunVisitor = std::function<void(const Run&)>;
using RecordVisitor = std::function<void(const json::Value&)>;
using UsageVisitor = std::function<void(const Usage&)>;
using SumVisitor = std::function<void(const GpuTime&)>;

// Told what an answer had to leave out, such as a damaged line.
using WarningSink = std::function<void(const std::string&)>;

// Answers are whole or an Error: an unreachable, missing or half-answering store never looks
// empty. Each run or record is visited once, in no stated order. One that its kind's reader would
// refuse is never visited: a warning says where it is.
class Reader {
 public:
  virtual ~Reader() = default;

  virtual void runs(const RunFilter& filter, Detail detail, const RunVisitor& visit) = 0;

  // Every matching run is either counted in sums that the store made itself, over the GPUs that
  // the filter selects, or visited for the caller to add. One whose GPUs are unknown is visited.
  virtual void gpu_time(const RunFilter& filter, const Grouping& /*grouping*/,
                        const SumVisitor& /*visit_sum*/, const RunVisitor& visit_run) {
    runs(filter, Detail::kBrief, visit_run);
  }

  // A store that has no such records, or may not show them (it warns then), visits none.
  virtual void records(Kind kind, const RecordFilter& filter, const RecordVisitor& visit) = 0;

  // A window outside which no usage record lies; backwards if there is none.
  virtual Window usage_extent() { return {}; }

  // Every wanted usage record is either part of a sum or visited. A job's GPU may have several
  // sums.
  virtual void usage_sums(const RecordFilter& filter, const Summing& summing,
                          const UsageVisitor& visit_sum, const RecordVisitor& visit_record);

  // False if it leaves out the jobs that the caller may not see.
  virtual bool shows_everyone() { return true; }
};

std::unique_ptr<Reader> open_reader(const StoreOptions& options, WarningSink warn);

// These stop at the first match.
bool has_any_run(Reader& store, const RunFilter& filter);
bool has_any_record(Reader& store, Kind kind, const RecordFilter& filter);

template <typename Value>
std::vector<Value> read_all(Reader& store, Kind kind, const RecordFilter& filter,
                            Value (*from_json)(const json::Value&)) {
  std::vector<Value> values;
  store.records(kind, filter, [&](const auto& each) { values.push_back(from_json(each)); });
  return values;
}

// From @start to @end, or for ever. Throws Error if either is no time.
Window span_of(const json::Value& record);

// Whether a member counts as present for RecordFilter::having.
bool is_filled(const json::Value& member);

// The texts by which RecordFilter::keys finds the record.
Strings keys_of(const json::Value& record);

// The definition of a RecordFilter, which has the last word in every store.
bool matches(const RecordFilter& filter, const json::Value& record);
bool matches(const RecordFilter& filter, const Usage& sum);

}  // namespace gpuidx
