#pragma once

// Assertions that show both values. Every test file includes this rather than Criterion itself.

#include <criterion/criterion.h>
#include <fmt/core.h>

#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>

#include "base/text.h"

namespace gpuidx::test {

template <typename Value, typename = void>
constexpr bool kIsRange = false;
template <typename Value>
constexpr bool kIsRange<Value, std::void_t<decltype(std::declval<Value>().begin())>> = true;

template <typename Value>
std::string show(const std::optional<Value>& value);
template <typename First, typename Second>
std::string show(const std::pair<First, Second>& pair);

template <typename Value>
std::string show(const Value& value) {
  if constexpr (std::is_convertible_v<Value, std::string_view>) {
    return '"' + std::string(value) + '"';
  } else if constexpr (std::is_enum_v<Value>) {
    return std::to_string(static_cast<int>(value));
  } else if constexpr (kIsRange<Value>) {
    Strings items;
    for (const auto& item : value) items.push_back(show(item));
    return "[" + join(items, ", ") + "]";
  } else {
    return fmt::format("{}", value);
  }
}

template <typename Value>
std::string show(const std::optional<Value>& value) {
  return value ? show(*value) : "nothing";
}

template <typename First, typename Second>
std::string show(const std::pair<First, Second>& pair) {
  return show(pair.first) + ": " + show(pair.second);
}

// Ends the test unless `holds`.
void require(bool holds, const std::string& message, const char* file = __builtin_FILE(),
             int line = __builtin_LINE());

// `expected` takes the type of `actual`, so it can be a braced list.
template <typename Value>
void require_equal(const Value& actual, const std::common_type_t<Value>& expected,
                   const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  const bool same = actual == expected;
  require(same, same ? "" : "\n     got " + show(actual) + "\nexpected " + show(expected), file,
          line);
}

void require_near(double actual, double expected, double tolerance,
                  const char* file = __builtin_FILE(), int line = __builtin_LINE());
void require_contains(std::string_view text, std::string_view part,
                      const char* file = __builtin_FILE(), int line = __builtin_LINE());
void require_lacks(std::string_view text, std::string_view part,
                   const char* file = __builtin_FILE(), int line = __builtin_LINE());

// `action` must throw an Error whose message has `part` in it.
void require_error(const std::function<void()>& action, std::string_view part,
                   const char* file = __builtin_FILE(), int line = __builtin_LINE());

}  // namespace gpuidx::test
