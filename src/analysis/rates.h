#pragma once

#include <map>
#include <optional>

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

  // Of one of the hold's GPUs, or of its share; nothing if its type has no price.
  std::optional<Money> cost(const GpuHold& hold, const Window& span) const;

 private:
  std::map<std::string, Money, std::less<>> prices_;
  std::string currency_;
};

// 12.5, with no more decimals than it has.
std::string exact_amount(Money money);

}  // namespace gpuidx
