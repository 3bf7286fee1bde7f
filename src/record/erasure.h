#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"
#include "record/action.h"
#include "record/run_filter.h"

namespace gpuidx {

// One person, as records of every kind name them.
struct Erasure {
  std::string label;
  NameSet names;    // with their ids, which stand in where a name was not known
  NameSet run_ids;  // of their runs that have an id and no name

  // A record of any kind, a stock document or a GPU document, without the person. Nothing if it is
  // someone else's. Throws Error.
  std::optional<std::string> of(const json::Value& record) const;
};

// Whether text that cannot be read as a record may hold one of the names.
bool mentions(std::string_view text, const NameSet& names);

// The record of an erasure must not hold the name, and must know it when it comes again.
std::string name_digest(const std::string& label, const std::string& name);
bool has_erased(const Action& action, const std::string& name);

// Stands among the names of someone who was forgotten by id, whatever name goes with it.
inline std::string any_name_of(const std::string& id) { return "uid:" + id; }

}  // namespace gpuidx
