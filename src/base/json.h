#pragma once

#include <stdexcept>

// RapidJSON's default is to abort, which inside slurmctld would take the scheduler down.
#define RAPIDJSON_ASSERT(condition) \
  ((condition) ? static_cast<void>(0) : throw std::logic_error("unexpected JSON: " #condition))

#include <rapidjson/document.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"
#include "base/utc.h"

namespace gpuidx::json {

// RapidJSON's own allocator lets it write through a null pointer when memory runs out.
struct Allocator : rapidjson::CrtAllocator {
  void* Malloc(size_t size) { return Realloc(nullptr, 0, size); }
  void* Realloc(void* old, size_t old_size, size_t size);
};

using Pool = rapidjson::MemoryPoolAllocator<Allocator>;
using Value = rapidjson::GenericValue<rapidjson::UTF8<>, Pool>;
using Document = rapidjson::GenericDocument<rapidjson::UTF8<>, Pool, Allocator>;

constexpr int kMaxDepth = 64;

// A value takes up to twenty times the memory of its text.
constexpr size_t kMaxValues = size_t{4} << 20;

// Throws Error unless the text is one JSON value within these limits.
Document parse(std::string_view text, size_t max_values = kMaxValues);

std::string serialize(const Value& value);

// The member, or null if it is absent, is JSON null, or `object` is no object.
const Value* find(const Value& object, std::string_view key);

// These give nothing for an absent member and throw, naming the key, for one of another type.
std::string text(const Value& object, std::string_view key);
Strings texts(const Value& object, std::string_view key);
std::optional<int64_t> integer(const Value& object, std::string_view key);
std::optional<uint32_t> uint32(const Value& object, std::string_view key);
std::vector<uint32_t> uint32s(const Value& object, std::string_view key);
std::optional<double> number(const Value& object, std::string_view key);
std::optional<bool> boolean(const Value& object, std::string_view key);
Time time(const Value& object, std::string_view key);
Value::ConstArray array(const Value& object, std::string_view key);

// Writes one line of valid JSON, whatever bytes it is given. A value takes a key inside an
// object; inside an array, and at the top, its key is kItem.
class Builder {
 public:
  static constexpr std::string_view kItem{};

  Builder();
  ~Builder();

  Builder& object(std::string_view key = kItem);
  Builder& array(std::string_view key = kItem);
  Builder& end();

  Builder& text(std::string_view key, std::string_view value);
  Builder& texts(std::string_view key, const Strings& values);
  Builder& integer(std::string_view key, int64_t value);
  template <typename Numbers>
  Builder& integers(std::string_view key, const Numbers& values) {
    array(key);
    for (const auto value : values) integer(kItem, value);
    return end();
  }
  // Always with a decimal point: dynamic mapping takes a field's type from its first value.
  Builder& number(std::string_view key, double value);
  Builder& boolean(std::string_view key, bool value);
  Builder& raw(std::string_view key, std::string_view json);

  // These leave out a value that is empty or not set.
  Builder& text_if(std::string_view key, std::string_view value);
  Builder& integer_if(std::string_view key, std::optional<int64_t> value);
  Builder& number_if(std::string_view key, std::optional<double> value);
  Builder& time_if(std::string_view key, Time value);

  // Closes what is open, and leaves the builder ready for another value.
  std::string finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// A JSON string, with its quotes.
std::string quote(std::string_view bytes);

}  // namespace gpuidx::json
