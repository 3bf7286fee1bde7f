#include <resolv.h>
#include <zlib.h>

#include <set>

#include "base/error.h"
#include "base/json.h"
#include "import/copies.h"

namespace gpuidx {
namespace {

constexpr std::string_view kJobstatsWord = "JS1:";
constexpr size_t kMaxJobstatsBytes = size_t{8} << 20;

// A node's maps, by minor number.
constexpr const char* kUtilisation = "gpu_utilization";
constexpr const char* kUsedMemory = "gpu_used_memory";
constexpr const char* kTotalMemory = "gpu_total_memory";

std::string from_base64(const std::string& text) {
  std::string bytes(text.size(), '\0');
  const int size = b64_pton(text.c_str(), reinterpret_cast<u_char*>(bytes.data()), bytes.size());
  if (size < 0) fail("it is cut short, or is not base64");
  return bytes.substr(0, size);
}

std::string gunzipped(std::string packed) {
  constexpr size_t kBestRatio = 1032;  // of deflate
  std::string text(std::min(packed.size() * kBestRatio, kMaxJobstatsBytes), '\0');
  z_stream stream{};
  if (inflateInit2(&stream, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  stream.next_in = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_in = packed.size();
  stream.next_out = reinterpret_cast<Bytef*>(text.data());
  stream.avail_out = text.size();
  const int status = inflate(&stream, Z_FINISH);
  inflateEnd(&stream);
  if (status != Z_STREAM_END) fail("it is cut short, or over {} MiB", kMaxJobstatsBytes >> 20);
  return text.substr(0, stream.total_out);
}

// Jobstats asks for each figure apart, so any map may lack a card. MIG has no utilisation at all.
std::set<uint32_t> minors_of(const json::Value& node) {
  std::set<uint32_t> minors;
  for (const char* map : {kUtilisation, kUsedMemory, kTotalMemory}) {
    const json::Value* by_minor = json::find(node, map);
    if (by_minor == nullptr || !by_minor->IsObject()) continue;
    for (const auto& member : by_minor->GetObject()) {
      const auto minor = to_uint32(member.name.GetString());
      if (!minor) fail("'{:.40}' is no minor number", member.name.GetString());
      minors.insert(*minor);
    }
  }
  return minors;
}

std::optional<double> figure_of(const json::Value& node, const char* map, uint32_t minor) {
  const json::Value* by_minor = json::find(node, map);
  return by_minor != nullptr ? json::number(*by_minor, std::to_string(minor)) : std::nullopt;
}

std::optional<int64_t> bytes_of_minor(const json::Value& node, const char* map, uint32_t minor) {
  const std::optional<double> bytes = figure_of(node, map, minor);
  return bytes >= 0 && bytes < 1e18 ? std::optional(static_cast<int64_t>(*bytes)) : std::nullopt;
}

}  // namespace

std::string read_jobstats(std::string_view comment) {
  json::Builder out;
  out.array();
  for (const std::string_view word : split(comment, ' ')) {
    if (!starts_with(word, kJobstatsWord) || word == "JS1:Short" || word == "JS1:None") continue;
    const json::Document stats =
        json::parse(gunzipped(from_base64(std::string(word.substr(kJobstatsWord.size())))));
    const json::Value* nodes = json::find(stats, "nodes");
    if (nodes == nullptr || !nodes->IsObject()) fail("it names no nodes");
    for (const auto& [host, node] : nodes->GetObject()) {
      for (const uint32_t minor : minors_of(node)) {
        out.object().text("node", host.GetString()).integer("device_minor", minor);
        out.number_if("util_mean", figure_of(node, kUtilisation, minor));
        out.integer_if("mem_max_bytes", bytes_of_minor(node, kUsedMemory, minor));
        out.integer_if("mem_total_bytes", bytes_of_minor(node, kTotalMemory, minor)).end();
      }
    }
  }
  const std::string gpus = out.finish();
  return gpus != "[]" ? gpus : "";
}

}  // namespace gpuidx
