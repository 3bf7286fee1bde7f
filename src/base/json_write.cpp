#include "base/json.h"

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <cmath>
#include <cstring>

namespace gpuidx::json {
namespace {

using Buffer = rapidjson::GenericStringBuffer<rapidjson::UTF8<>, Allocator>;
using TextWriter = rapidjson::Writer<Buffer, rapidjson::UTF8<>, rapidjson::UTF8<>, Allocator>;

void write_text(TextWriter& writer, std::string_view bytes) {
  writer.String(bytes.empty() ? "" : bytes.data(), bytes.size());
}

// JSON's own syntax is ASCII, so one pass over the finished line mends every string in it.
std::string finished(const Buffer& buffer) {
  return valid_utf8({buffer.GetString(), buffer.GetSize()});
}

}  // namespace

struct Builder::State {
  Buffer buffer;
  TextWriter writer{buffer};
  std::string open;  // '{' or '[' for each level

  TextWriter& at(std::string_view key) {
    if (!open.empty() && open.back() == '{') write_text(writer, key);
    return writer;
  }
};

Builder::Builder() : state_(std::make_unique<State>()) {}

Builder::~Builder() = default;

Builder& Builder::object(std::string_view key) {
  state_->at(key).StartObject();
  state_->open += '{';
  return *this;
}

Builder& Builder::array(std::string_view key) {
  state_->at(key).StartArray();
  state_->open += '[';
  return *this;
}

Builder& Builder::end() {
  if (state_->open.back() == '{') {
    state_->writer.EndObject();
  } else {
    state_->writer.EndArray();
  }
  state_->open.pop_back();
  return *this;
}

Builder& Builder::text(std::string_view key, std::string_view value) {
  write_text(state_->at(key), value);
  return *this;
}

Builder& Builder::texts(std::string_view key, const Strings& values) {
  array(key);
  for (const std::string& value : values) text(kItem, value);
  return end();
}

Builder& Builder::integer(std::string_view key, int64_t value) {
  state_->at(key).Int64(value);
  return *this;
}

Builder& Builder::number(std::string_view key, double value) {
  if (!std::isfinite(value)) return raw(key, "null");
  state_->at(key).Double(value);
  return *this;
}

Builder& Builder::boolean(std::string_view key, bool value) {
  state_->at(key).Bool(value);
  return *this;
}

Builder& Builder::raw(std::string_view key, std::string_view json) {
  // RawValue copies byte by byte; with no length it writes only the separator.
  state_->at(key).RawValue("", 0, rapidjson::kObjectType);
  std::memcpy(state_->buffer.Push(json.size()), json.data(), json.size());
  return *this;
}

Builder& Builder::text_if(std::string_view key, std::string_view value) {
  return value.empty() ? *this : text(key, value);
}

Builder& Builder::integer_if(std::string_view key, std::optional<int64_t> value) {
  return value ? integer(key, *value) : *this;
}

Builder& Builder::number_if(std::string_view key, std::optional<double> value) {
  return value ? number(key, *value) : *this;
}

Builder& Builder::time_if(std::string_view key, Time value) {
  return value != 0 ? text(key, format_utc(value)) : *this;
}

std::string Builder::finish() {
  while (!state_->open.empty()) end();
  std::string line = finished(state_->buffer);
  state_->buffer.Clear();
  state_->writer.Reset(state_->buffer);
  return line;
}

std::string serialize(const Value& value) {
  Buffer buffer;
  TextWriter writer(buffer);
  value.Accept(writer);
  return finished(buffer);
}

std::string quote(std::string_view bytes) { return Builder().text(Builder::kItem, bytes).finish(); }

}  // namespace gpuidx::json
