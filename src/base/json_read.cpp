#include "base/json.h"

#include <rapidjson/error/en.h>

#include <cmath>
#include <cstdlib>

#include "base/error.h"

namespace gpuidx::json {
namespace {

// Fills a document, limits nesting, and converts numbers with the C library: RapidJSON 1.1's own
// conversion is inexact, and its exact mode reads out of bounds on extreme exponents.
class Filler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Filler> {
 public:
  Filler(Document& document, size_t max_values) : document_(document), room_(max_values) {}

  bool too_deep() const { return depth_ > kMaxDepth; }
  bool is_full() const { return room_ == 0; }

  // RapidJSON calls these by name.
  bool Null() { return take_room() && document_.Null(); }
  bool Bool(bool value) { return take_room() && document_.Bool(value); }
  bool String(const char* text, unsigned size, bool copy) {
    return take_room() && document_.String(text, size, copy);
  }
  bool RawNumber(const char* text, unsigned size, bool /*copy*/) {
    if (!take_room()) return false;
    if (const auto whole = to_integer({text, size})) return document_.Int64(*whole);
    const double value = std::strtod(std::string(text, size).c_str(), nullptr);
    return std::isfinite(value) && document_.Double(value);
  }
  bool StartObject() { return take_room() && ++depth_ <= kMaxDepth && document_.StartObject(); }
  bool StartArray() { return take_room() && ++depth_ <= kMaxDepth && document_.StartArray(); }
  bool EndObject(unsigned size) { return depth_-- > 0 && document_.EndObject(size); }
  bool EndArray(unsigned size) { return depth_-- > 0 && document_.EndArray(size); }

 private:
  bool take_room() { return --room_ > 0; }

  Document& document_;
  size_t room_;
  int depth_ = 0;
};

const Value* find_as(const Value& object, std::string_view key, bool (Value::*is_right)() const,
                     const char* expected) {
  const Value* value = find(object, key);
  if (value != nullptr && !(value->*is_right)()) {
    fail("\"{}\" must be {}, not {:.60}", key, expected, serialize(*value));
  }
  return value;
}

}  // namespace

void* Allocator::Realloc(void* old, size_t old_size, size_t size) {
  void* memory = CrtAllocator::Realloc(old, old_size, size);
  if (memory == nullptr && size != 0) throw std::bad_alloc();
  return memory;
}

Document parse(std::string_view text, size_t max_values) {
  const auto fill = [=](Document& document) {
    rapidjson::MemoryStream stream(text.data(), text.size());
    Filler filler(document, max_values);
    rapidjson::GenericReader<rapidjson::UTF8<>, rapidjson::UTF8<>, Allocator> reader;
    const rapidjson::ParseResult result =
        reader.Parse<rapidjson::kParseNumbersAsStringsFlag>(stream, filler);
    if (filler.too_deep()) fail("JSON is nested more than {} deep", kMaxDepth);
    if (filler.is_full()) fail("JSON of {} values or more is too large", max_values);
    if (result.IsError()) {
      fail("not JSON at byte {}: {}", result.Offset() + 1, GetParseError_En(result.Code()));
    }
    if (stream.Tell() != text.size()) fail("not JSON at byte {}: a NUL byte", stream.Tell() + 1);
    return true;
  };
  Document document;
  document.Populate(fill);
  return document;
}

const Value* find(const Value& object, std::string_view key) {
  if (!object.IsObject()) return nullptr;
  const auto member = object.FindMember(Value(rapidjson::StringRef(key.data(), key.size())));
  return member == object.MemberEnd() || member->value.IsNull() ? nullptr : &member->value;
}

std::string text(const Value& object, std::string_view key) {
  const Value* value = find_as(object, key, &Value::IsString, "text");
  return value != nullptr ? std::string(value->GetString(), value->GetStringLength()) : "";
}

Strings texts(const Value& object, std::string_view key) {
  Strings result;
  for (const Value& item : array(object, key)) {
    if (!item.IsString()) fail("\"{}\" must be a list of texts", key);
    result.emplace_back(item.GetString(), item.GetStringLength());
  }
  return result;
}

std::optional<int64_t> integer(const Value& object, std::string_view key) {
  const Value* value = find_as(object, key, &Value::IsInt64, "a whole number");
  return value != nullptr ? std::optional(value->GetInt64()) : std::nullopt;
}

std::optional<uint32_t> uint32(const Value& object, std::string_view key) {
  const Value* value = find_as(object, key, &Value::IsUint, "a whole number from 0 to 4294967295");
  return value != nullptr ? std::optional(value->GetUint()) : std::nullopt;
}

std::vector<uint32_t> uint32s(const Value& object, std::string_view key) {
  std::vector<uint32_t> numbers;
  for (const Value& item : array(object, key)) {
    if (!item.IsUint()) fail("\"{}\" must be a list of whole numbers", key);
    numbers.push_back(item.GetUint());
  }
  return numbers;
}

std::optional<double> number(const Value& object, std::string_view key) {
  const Value* value = find_as(object, key, &Value::IsNumber, "a number");
  return value != nullptr ? std::optional(value->GetDouble()) : std::nullopt;
}

std::optional<bool> boolean(const Value& object, std::string_view key) {
  const Value* value = find_as(object, key, &Value::IsBool, "true or false");
  return value != nullptr ? std::optional(value->GetBool()) : std::nullopt;
}

Time time(const Value& object, std::string_view key) {
  const std::string spelled = text(object, key);
  if (spelled.empty()) return 0;
  const std::optional<Time> parsed = parse_utc(spelled);
  if (!parsed) fail("\"{}\" must be a UTC time like 2026-03-02T03:14:00, not {:.60}", key, spelled);
  return *parsed;
}

Value::ConstArray array(const Value& object, std::string_view key) {
  // Never destroyed: exit() may come while a thread of the plugin is here.
  static const Value* const kEmpty = new Value(rapidjson::kArrayType);
  const Value* value = find_as(object, key, &Value::IsArray, "a list");
  return (value != nullptr ? *value : *kEmpty).GetArray();
}

}  // namespace gpuidx::json
