#pragma once

#include "store/elastic/client.h"
#include "store/elastic/documents.h"

namespace gpuidx::elastic {

// What an index holds under a run's id.
struct StoredCopy {
  enum Standing {
    kStays,     // first-hand, or we may not read it
    kImported,  // and so to be replaced
    kUnknown,   // for the moment
  };
  Standing standing = kStays;
  // Of an imported one:
  Document::Version version = {};
  std::optional<Run> run = {};  // unless it is no run that we can read
};

// One for each id, in their order. Unlike a search, this sees what was written a moment ago.
std::vector<StoredCopy> fetch_copies(Client& client, const std::string& index, const Strings& ids);

}  // namespace gpuidx::elastic
