#pragma once

#include <functional>
#include <map>
#include <set>

#include "base/utc.h"
#include "record/gpu.h"

namespace gpuidx {

// Millionths of the currency. Whole numbers add up exactly, however a report is divided.
using Money = int64_t;

// The price of a GPU hour, by type.
class Rates {
 public:
  // Lines of TYPE=PRICE, with default= and currency=. Throws Error.
  explicit Rates(std::string_view text);

  const std::string& currency() const { return currency_; }

  // Of one of the hold's GPUs, or of its share. Call check() before showing a sum of these.
  Money cost(const GpuHold& hold, const Window& span) const;

  // Throws Error if one of the types on a bill, in lower case, has no price. It also does if one
  // gets the default while a line names a type that does not exist, since that line may be meant
  // for it.
  void check(const std::set<std::string>& billed,
             const std::function<bool(const std::string& type)>& exists) const;

 private:
  std::map<std::string, Money, std::less<>> prices_;  // by type, in lower case
  std::string currency_;
};

// 12.5, with no more decimals than it has.
std::string exact_amount(Money money);

}  // namespace gpuidx
