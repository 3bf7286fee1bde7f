#pragma once

#include <vector>

#include "record/action.h"
#include "store/reader.h"

namespace gpuidx {

// The people whom `gpuidx forget` has taken out of a store, for those who add history to it.
class ForgottenPeople {
 public:
  // Throws Error.
  explicit ForgottenPeople(Reader& store);

  // The record as forget would have left it, had it been in the store then.
  Record erased(Record record) const;

 private:
  std::vector<Action> erasures_;
};

}  // namespace gpuidx
