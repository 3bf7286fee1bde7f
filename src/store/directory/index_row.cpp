#include "store/directory/index_row.h"

#include "base/host_list.h"
#include "record/run_json.h"
#include "store/directory/bytes.h"
#include "store/reader.h"

namespace gpuidx::directory {
namespace {

Term scrambled(uint64_t number) {
  return without_row(static_cast<Term>((number * 0x9e3779b97f4a7c15) >> 32));
}

Strings hosts_of(const Run& run) {
  try {
    return expand_hosts(run.nodes);
  } catch (const Error&) {
    return {};  // the run is still found by everything else
  }
}

IndexRow row_of_run(Run run) {
  IndexRow row{RowId::of(run.run_id, run.is_first_hand()), {run.start, run.end}, {}, {}};
  auto& terms = row.terms;
  for (const uint32_t id : {run.jobid, run.array_job_id.value_or(0), run.het_job_id}) {
    if (id != 0) terms.emplace_back(kJobTerms, term_of(id));
  }
  for (const std::string& host : hosts_of(run)) terms.emplace_back(kNodeTerms, term_of(host));
  for (const GpuHold& hold : run.holds()) {
    terms.emplace_back(kNodeTerms, term_of(hold.node));
    for (const uint32_t index : hold.indices) {
      terms.emplace_back(kGpuTerms, term_of(hold.node, index));
    }
  }
  terms.emplace_back(kUserTerms, term_of(run.username));
  if (run.user_id) terms.emplace_back(kUserTerms, term_of(std::to_string(*run.user_id)));
  terms.emplace_back(kTagTerms, term_of(run.state.name()));
  std::sort(terms.begin(), terms.end());
  terms.erase(std::unique(terms.begin(), terms.end()), terms.end());
  row.run = std::move(run);
  return row;
}

IndexRow row_of_other(const json::Value& record) {
  IndexRow row{RowId::of(json::text(record, "record_id")), span_of(record), {}, {}};
  if (const auto jobid = json::uint32(record, "jobid")) {
    row.terms.emplace_back(kJobTerms, term_of(*jobid));
  }
  row.terms.emplace_back(kNodeTerms, term_of(json::text(record, "node")));
  for (const auto& member : record.GetObject()) {
    const std::string_view name(member.name.GetString(), member.name.GetStringLength());
    if (is_filled(member.value)) row.terms.emplace_back(kTagTerms, term_of(name));
  }
  return row;
}

}  // namespace

Term term_of(std::string_view text) { return scrambled(stable_hash(text)); }

Term term_of(uint32_t number) { return scrambled(number); }

Term term_of(const std::string& node, uint32_t gpu_index) {
  return scrambled(stable_hash(node) + gpu_index);
}

RowId RowId::of(std::string_view id, bool is_first_hand) {
  const uint64_t hash = stable_hash(id);
  return {{static_cast<uint32_t>(hash), static_cast<uint32_t>(hash >> 32),
           (checksum(id) & ~1U) | (is_first_hand ? 1 : 0)}};
}

IndexRow read_index_row(Kind kind, std::string_view line) {
  if (line.size() > kMaxLine) fail("it is longer than {} MiB", kMaxLine >> 20);
  const json::Document record = json::parse(line);
  const std::string expected(kind == Kind::kRun ? "" : kind_name(kind));
  if (json::text(record, "kind") != expected) fail("it is not a {} record", kind_name(kind));
  if (kind == Kind::kRun) return row_of_run(brief_run_from_json(record));
  check_record(kind, record);
  IndexRow row = row_of_other(record);
  for (const std::string& key :
       kind == Kind::kHealth || kind == Kind::kCard ? keys_of(record) : Strings())
    row.terms.emplace_back(kGpuTerms, term_of(key));
  if (kind == Kind::kUsage) row.usage = usage_from_json(record);
  return row;
}

}  // namespace gpuidx::directory
