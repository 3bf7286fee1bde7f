#include "record/erasure.h"

#include <fmt/core.h>

#include "record/run_fields.h"
#include "record/run_json.h"

namespace gpuidx {
namespace {

// Beyond the tables of a run's fields: what derives from them, and what a GPU document adds.
constexpr std::string_view kImpersonalKeys[] = {"cpu_hours", "elapsed", "job_index",
                                                "node",      "share",   kEachNodeKey};
constexpr std::string_view kImpersonalPrefixes[] = {"@",      "gpu",       "gres",
                                                    "ntasks", "pack_job_", "tres_"};

bool is_impersonal(std::string_view key) {
  std::optional<bool> listed;
  const auto look = [&](RunField field) {
    if (field.key == key) listed = field.has(kImpersonal);
  };
  for_each_run_field([&](RunField field, auto /*member*/) { look(field); });
  std::for_each(std::begin(kCarriedFields), std::end(kCarriedFields), look);
  if (listed) return *listed;
  return contains(kImpersonalKeys, key) ||
         std::any_of(std::begin(kImpersonalPrefixes), std::end(kImpersonalPrefixes),
                     [&](std::string_view prefix) { return starts_with(key, prefix); });
}

// Without all that is not known to be impersonal.
std::optional<std::string> erased_run(const Erasure& person, const json::Value& record) {
  const auto& [label, names, run_ids] = person;
  const std::string name = json::text(record, "username");
  const auto id = json::uint32(record, "user_id");
  const bool is_theirs = !name.empty() ? names.count(name) != 0
                         : id          ? names.count(std::to_string(*id)) != 0
                                       : run_ids.count(json::text(record, "run_id")) != 0;
  if (!is_theirs) return std::nullopt;
  json::Builder out;
  out.object();
  for (const auto& [key, value] : record.GetObject()) {
    if (is_impersonal(key.GetString())) out.raw(key.GetString(), json::serialize(value));
  }
  return out.text("username", label).text("job_name", label).finish();
}

// The only free text of the other kinds is a reason.
std::optional<std::string> erased_other(const Erasure& person, const json::Value& record) {
  const std::string& label = person.label;
  Strings holders = json::texts(record, "usernames");
  const auto is_theirs = [&](const std::string& name) { return person.names.count(name) != 0; };
  const bool is_owner = is_theirs(json::text(record, "username"));
  if (!is_owner && std::none_of(holders.begin(), holders.end(), is_theirs)) return std::nullopt;
  std::replace_if(holders.begin(), holders.end(), is_theirs, label);
  json::Builder out;
  out.object();
  for (const auto& [key, value] : record.GetObject()) {
    if (key == "usernames") {
      out.texts("usernames", holders);
    } else if (key == "username" && is_owner) {
      out.text("username", label);
    } else if (key != "reason") {
      out.raw(key.GetString(), json::serialize(value));
    }
  }
  return out.finish();
}

}  // namespace

std::optional<std::string> Erasure::of(const json::Value& record) const {
  return json::find(record, "kind") == nullptr ? erased_run(*this, record)
                                               : erased_other(*this, record);
}

bool mentions(std::string_view text, const NameSet& names) {
  return std::any_of(names.begin(), names.end(),
                     [&](const std::string& name) { return text.find(name) != text.npos; });
}

std::string name_digest(const std::string& label, const std::string& name) {
  return fmt::format("{:016X}", stable_hash(name + " " + label));
}

bool has_erased(const Action& action, const std::string& name) {
  // An unfinished action that has no digests has the name.
  if (action.digests.empty()) return action.username == name;
  return contains(action.digests, name_digest(action.label, name));
}

}  // namespace gpuidx
