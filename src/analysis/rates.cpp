#include "analysis/rates.h"

#include <cmath>

#include "base/error.h"
#include "base/settings.h"

namespace gpuidx {
namespace {

constexpr Money kUnit = 1000000;
constexpr size_t kDecimals = 6;
constexpr uint32_t kHighestPrice = 1000000;

Money parse_price(const std::string& type, const std::string& text) {
  const size_t point = std::min(text.size(), text.find('.'));
  const std::string decimals = point < text.size() ? text.substr(point + 1) : "";
  const auto whole =
      to_uint32((point == 0 && !decimals.empty() ? "0" : "") + text.substr(0, point));
  const auto part = decimals.size() <= kDecimals
                        ? to_uint32(decimals + std::string(kDecimals - decimals.size(), '0'))
                        : std::nullopt;
  if (!whole || !part || *whole > kHighestPrice) {
    fail(
        "the price of {:.40} must be a number like 2.50, up to {} and with {} decimals at most, "
        "not '{:.40}'",
        type, kHighestPrice, kDecimals, text);
  }
  return *whole * kUnit + *part;
}

// From 1970 on. A difference of two of these is the same whether or not its span is cut in two.
Money accrued(Money hourly, Time time) {
  return hourly * (time / kHour) + hourly * (time % kHour) / kHour;
}

}  // namespace

Rates::Rates(std::string_view text) {
  for (const auto& [key, value] : parse_settings_file(text)) {
    if (key == "currency") {
      currency_ = value;
    } else if (const Money price = parse_price(key, value);
               prices_.try_emplace(key, price).first->second != price) {
      fail("{:.40} has two prices", key);
    }
  }
  if (prices_.empty()) fail("it has no line like a100=2.50 or default=1");
}

std::optional<Money> Rates::cost(const GpuHold& hold, const Window& span) const {
  auto price = prices_.find(lower(hold.type));
  if (price == prices_.end()) price = prices_.find("default");
  if (price == prices_.end()) return std::nullopt;
  const Money hourly = std::llround(static_cast<double>(price->second) * hold.share.value_or(1));
  return accrued(hourly, span.to) - accrued(hourly, span.from);
}

std::string exact_amount(Money money) {
  std::string text = fmt::format("{}.{:06}", money / kUnit, money % kUnit);
  text.resize(text.find_last_not_of('0') + 1);
  if (text.back() == '.') text.pop_back();
  return text;
}

}  // namespace gpuidx
