#pragma once

#include <optional>
#include <string>

#include "base/json.h"
#include "record/run_filter.h"

namespace gpuidx {

// One person, as records of every kind name them.
struct Erasure {
  std::string label;
  NameSet names;    // with their ids, which stand in where a name was not known
  NameSet run_ids;  // of their runs that have an id and no name

  // A job record, stock document or GPU document, without all that is not known to be impersonal.
  // Nothing if it is someone else's. Throws Error.
  std::optional<std::string> of_run(const json::Value& record) const;

  // The same for any other kind. These have no free text.
  std::optional<std::string> of_other(const json::Value& record) const;
};

}  // namespace gpuidx
