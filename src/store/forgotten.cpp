#include "store/editor.h"

#include "record/erasure.h"

namespace gpuidx {

Record ForgottenPeople::erased(Record record) const {
  if (erasures_.empty() || !rules_of(record.kind).has(kNamesPeople)) return record;
  const std::optional<Run>& run = record.run;
  const std::string id = run && run->user_id ? std::to_string(*run->user_id) : "";
  std::string name = run ? run->username : json::text(json::parse(record.json), "username");
  if (name.empty()) name = id;
  const Time began = run && run->submit != 0 ? run->submit : record.time;
  for (const Action& erasure : erasures_) {
    // After that, the name may be someone else's.
    if (began > erasure.time ||
        !(has_erased(erasure, name) || has_erased(erasure, any_name_of(id))))
      continue;
    const auto text = Erasure{erasure.label, {name}, {}}.of(json::parse(record.json));
    if (text) return record_from_json(json::parse(*text));
  }
  return record;
}

}  // namespace gpuidx
