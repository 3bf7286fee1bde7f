#include "store/elastic/documents.h"

#include <fmt/core.h>

#include "record/run_json.h"
#include "record/step.h"

namespace gpuidx::elastic {
namespace {

// The members that all GPU documents of a run have in common, and the closing brace.
std::string run_members(const Run& run, const std::string& job_index) {
  json::Builder out;
  out.object().integer("gpuidx_format", kFormat).text("job_index", job_index);
  out.text("cluster", run.cluster).text("run_id", run.run_id).integer("jobid", run.jobid);
  out.integer_if("array_job_id", run.array_job_id).integer("het_job_id", run.het_job_id);
  out.text_if("job_name", run.job_name).text_if("username", run.username);
  out.text_if("account", run.account).text_if("partition", run.partition).text_if("qos", run.qos);
  out.text_if("reservation_name", run.reservation_name).text("state", run.state.name());
  out.text_if("exit_code", run.exit_code).text_if("failed_node", run.failed_node);
  if (!run.is_first_hand()) out.text("source", run.source);
  out.time_if("@start", run.start).time_if("@end", run.end);
  out.integer("gpu_count", static_cast<int64_t>(gpu_count(run.holds())));
  return out.finish().substr(1);
}

}  // namespace

std::string index_of(Kind kind, const std::string& month) {
  const KindRules& rules = rules_of(kind);
  return rules.is_bulky() ? std::string(rules.bulk_prefix) + month : std::string(kStateIndex);
}

Document to_document(const Record& record, const std::string& job_index) {
  if (record.kind == Kind::kRun)
    return {job_index, record.id, record.json, Document::kCreate, true};
  json::Builder out;
  out.object().text("job_index", job_index);
  const json::Document fields = json::parse(record.json);
  for (const auto& member : fields.GetObject()) {
    if (member.name != "job_index") out.raw(member.name.GetString(), json::serialize(member.value));
  }
  if (record.kind == Kind::kStep) {
    const Step step = step_from_json(fields);
    out.texts("gpu_id", json::texts(fields, "gpu_ids")).integers("gpu_index", step.gpus);
  }
  return {index_of(record.kind, utc_month(record.time, '.')), job_index + ":" + record.id,
          out.finish(), describes_present(record.kind) ? Document::kOverwrite : Document::kCreate};
}

void drop_search_fields(json::Value& document) {
  document.EraseMember("job_index");
  if (json::text(document, "kind") != kind_name(Kind::kStep)) return;
  for (const char* key : {"gpu_id", "gpu_index"}) document.EraseMember(key);
}

void add_stream_timestamp(Document& document, const Run& run) {
  if (run.find_carried("@timestamp") != nullptr) return;
  document.json.insert(1, fmt::format(R"("@timestamp":"{}",)", format_utc(run.end)));
}

void drop_stream_timestamp(const json::Value& hit, Run& run) {
  if (run.carried.empty() || run.carried[0].key != "@timestamp") return;
  const bool is_in_stream = json::text(hit, "_index").find(".ds-") != std::string::npos;
  if (is_in_stream && run.carried[0].json == json::quote(format_utc(run.end))) {
    run.carried.erase(run.carried.begin());
  }
}

bool is_first_hand(const json::Value& record) {
  Run run;
  run.source = json::text(record, "source");
  return run.is_first_hand();
}

void for_each_gpu_document(const Run& run, const std::string& job_index,
                           const std::function<void(Document)>& visit) {
  const std::string index = std::string(kGpuIndexPrefix) + utc_month(id_time(run), '.');
  const std::string common = run_members(run, job_index);
  json::Builder out;
  for (const GpuHold& hold : run.holds()) {
    const double share = hold.share.value_or(1);
    for (const uint32_t gpu_index : hold.indices) {
      const std::string gpu_id = Gpu{hold.node, gpu_index}.id();
      out.object().text("node", hold.node).integer("gpu_index", gpu_index).text("gpu_id", gpu_id);
      out.text_if("gpu_type", hold.type).text("gres", hold.gres).number("share", share);
      std::string json =
          out.number("gpu_seconds", share * static_cast<double>(run.elapsed())).finish();
      json.back() = ',';
      visit({index, fmt::format("{}:{}:{}:{}", job_index, run.cluster, run.run_id, gpu_id),
             json + common});
    }
  }
}

}  // namespace gpuidx::elastic
