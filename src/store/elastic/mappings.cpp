#include "store/elastic/mappings.h"

#include <type_traits>

#include "base/error.h"
#include "record/run_fields.h"
#include "store/elastic/documents.h"

namespace gpuidx::elastic {
namespace {

// With the subfield that dynamic mapping would make, so that one query serves both.
constexpr std::string_view kKeyword =
    R"({"type":"keyword","ignore_above":8191,)"
    R"("fields":{"keyword":{"type":"keyword","ignore_above":8191}}})";

// For prose.
constexpr std::string_view kWords =
    R"({"type":"text","analyzer":"whitespace","fields":{"keyword":{"type":"keyword","ignore_above":256}}})";

void add_rule(json::Builder& out, const char* name, const char* pattern, const char* json_type,
              std::string_view mapping) {
  out.object().object(name).text("match", pattern).text("match_mapping_type", json_type);
  out.raw("mapping", mapping).end().end();
}

void add_typed(json::Builder& out, const char* type,
               std::initializer_list<std::string_view> fields) {
  for (const std::string_view field : fields) out.object(field).text("type", type).end();
}

void add_own_job_fields(json::Builder& out) {
  for_each_run_field([&](RunField field, auto member) {
    if (!field.has(kNotStock)) return;
    const bool is_flag = std::is_same_v<decltype(member), std::optional<bool> Run::*>;
    if (std::is_same_v<decltype(member), std::string Run::*>) {
      out.raw(field.key, kKeyword);
    } else {
      add_typed(out, field.is_moment() ? "date" : is_flag ? "boolean" : "long", {field.key});
    }
  });
  for (const char* field : {"gpu_ids", "gpu_nodes", "gpu_types", "gpu_tres"})
    out.raw(field, kKeyword);
  add_typed(out, "long", {"gpuidx_format", "gpu_count"});
  add_typed(out, "double", {"gpu_seconds"});
  out.raw("gpu_alloc", R"({"type":"object","enabled":false})");
}

// Stock fields are mapped as they come, but a text stays whole: cut into words, idun-04-07 would
// match every node of its cluster. A first job named like a date must not make its field one.
std::string new_job_index() {
  json::Builder out;
  out.object().object("mappings").boolean("date_detection", false).array("dynamic_templates");
  add_rule(out, "scripts", "script", "string", kWords);
  add_rule(out, "comments", "*comment", "string", kWords);
  add_rule(out, "texts", "*", "string", kKeyword);
  out.end().object("properties");
  add_own_job_fields(out);
  add_typed(out, "date", {"@submit", "@eligible", "@start", "@end"});
  return out.finish();
}

std::string own_template(bool sets_replicas) {
  json::Builder out;
  out.object().integer("priority", 150);
  Strings patterns{std::string(kGpuIndexPrefix) + "*"};
  for (const Kind kind : all_kinds()) {
    if (rules_of(kind).is_bulky()) patterns.push_back(index_of(kind, "*"));
  }
  patterns.emplace_back(kStateIndex);
  out.texts("index_patterns", patterns);
  out.object("template");
  if (sets_replicas) out.object("settings").text("auto_expand_replicas", "0-1").end();
  out.object("mappings").boolean("date_detection", false).array("dynamic_templates");

  add_rule(out, "times", "@*", "string", R"({"type":"date"})");
  add_rule(out, "texts", "*", "string", kKeyword);
  add_rule(out, "fractions", "*", "double", R"({"type":"double"})");
  out.end().object("properties");
  add_typed(out, "date",
            {"@start", "@end", "recording_since", "delivered_through", "oldest_waiting",
             "last_dropped", "last_error_time", "failed_at"});
  add_typed(out, "double",
            {"share", "gpu_seconds", "sampled_seconds", "idle_seconds", "util_mean", "util_max",
             "energy_joules"});
  return out.finish();
}

}  // namespace

std::string map_job_index(Client& client) {
  const std::string& index = client.address().job_index;
  json::Builder fields;
  add_own_job_fields(fields.object().object("properties"));
  const std::string path = "/" + url_escape(index);
  const std::string mapping = fields.finish();
  Reply mapped = client.request("PUT", path + "/_mapping", mapping);
  if (mapped.status == 404) {
    Reply created = client.request("PUT", path, new_job_index());
    const bool is_stream = created.is(400, "creates data streams only");
    if (is_stream) created = client.request("PUT", "/_data_stream" + path);
    if (!created.is(400, "resource_already_exists")) created.parsed();
    if (!is_stream) return "created the job index " + index;
    mapped = client.request("PUT", path + "/_mapping", mapping);
  }
  if (mapped.is(400, "mapper [") || mapped.is(400, "[enabled]") || mapped.is(500, "[enabled]")) {
    return "the job index " + index + " has mapped the GPU fields already, and keeps them so";
  }
  mapped.parsed();
  return "mapped the GPU fields in the job index " + index;
}

std::string install_template(Client& client, bool replace) {
  const std::string path = fmt::format("/_index_template/gpuidx?create={}", !replace);
  Reply reply = client.request("PUT", path, own_template(true));
  // Elastic Serverless decides on replicas itself.
  if (reply.is(400, "auto_expand_replicas"))
    reply = client.request("PUT", path, own_template(false));
  if (replace || !reply.is(400, "already exists")) reply.parsed();
  return "installed the index template gpuidx";
}

}  // namespace gpuidx::elastic
