#pragma once

#include <functional>
#include <string>

#include "record/record.h"

namespace gpuidx::elastic {

// These avoid slurm*, so that a site's existing views do not count jobs twice. Every document in
// them carries `cluster` and `job_index`.
constexpr std::string_view kGpuIndexPrefix = "gpuidx-gpus-";  // and YYYY.MM
constexpr std::string_view kStateIndex = "gpuidx-state";      // all kinds but the bulky ones

// One item of a bulk request.
struct Document {
  enum Action { kCreate, kOverwrite, kDelete };
  struct Version {
    int64_t seq_no;
    int64_t primary_term;
  };

  std::string index;
  std::string id;
  std::string json;
  Action action = kCreate;
  bool is_job_record = false;
  std::optional<Version> expected = {};  // overwrites only that version
};

// Where records of a kind other than runs go. `month` may be a pattern.
std::string index_of(Kind kind, const std::string& month);

// Any but a run gains job_index. A step gains gpu_id and gpu_index, so that a dashboard's filter on
// a card finds it. drop_search_fields takes them out again.
Document to_document(const Record& record, const std::string& job_index);
void drop_search_fields(json::Value& document);

// A data stream takes a job record only with "@timestamp", which is then its end. Readers drop
// that again, so that a run reads the same from every store.
void add_stream_timestamp(Document& document, const Run& run);
void drop_stream_timestamp(const json::Value& hit, Run& run);

// Of a stored job record, by its "source" alone.
bool is_first_hand(const json::Value& record);

// One for each GPU whose index is known, made one at a time: a run may hold 100,000.
void for_each_gpu_document(const Run& run, const std::string& job_index,
                           const std::function<void(Document)>& visit);

}  // namespace gpuidx::elastic
