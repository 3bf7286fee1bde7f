#include "import/jobstats.h"

#include <zlib.h>

#include "base/error.h"

namespace gpuidx {
namespace {

constexpr std::string_view kJobstatsWord = "JS1:";
constexpr size_t kMaxJobstatsBytes = size_t{8} << 20;

std::string from_base64(std::string_view text) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  uint32_t bits = 0;
  int count = 0;
  for (const char digit : text.substr(0, text.find('='))) {
    if (!contains(kDigits, digit)) fail("it is not base64");
    bits = bits << 6 | kDigits.find(digit);
    if ((count += 6) >= 8) bytes += static_cast<char>(bits >> (count -= 8));
  }
  return bytes;
}

std::string gunzipped(std::string packed) {
  z_stream stream{};
  if (inflateInit2(&stream, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  stream.next_in = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_in = packed.size();
  std::string text;
  int status = Z_OK;
  while (status == Z_OK && text.size() < kMaxJobstatsBytes) {
    char block[4096];
    stream.next_out = reinterpret_cast<Bytef*>(block);
    stream.avail_out = sizeof block;
    status = inflate(&stream, Z_NO_FLUSH);
    text.append(block, sizeof block - stream.avail_out);
  }
  inflateEnd(&stream);
  if (status != Z_STREAM_END) fail("it is cut short, or over {} MiB", kMaxJobstatsBytes >> 20);
  return text;
}

std::optional<int64_t> bytes_of_minor(const json::Value& node, const char* map, const char* minor) {
  const json::Value* by_minor = json::find(node, map);
  const auto bytes = by_minor != nullptr ? json::number(*by_minor, minor) : std::nullopt;
  return bytes >= 0 && bytes < 1e18 ? std::optional(static_cast<int64_t>(*bytes)) : std::nullopt;
}

}  // namespace

std::vector<JobstatsGpu> read_jobstats(std::string_view comment) {
  std::vector<JobstatsGpu> gpus;
  for (const std::string_view word : split(comment, ' ')) {
    if (!starts_with(word, kJobstatsWord) || word == "JS1:Short" || word == "JS1:None") continue;
    const json::Document stats =
        json::parse(gunzipped(from_base64(word.substr(kJobstatsWord.size()))));
    const json::Value* nodes = json::find(stats, "nodes");
    if (nodes == nullptr || !nodes->IsObject()) fail("it names no nodes");
    for (const auto& [host, node] : nodes->GetObject()) {
      const json::Value* utilisation = json::find(node, "gpu_utilization");
      if (utilisation == nullptr || !utilisation->IsObject()) continue;
      for (const auto& member : utilisation->GetObject()) {
        const char* key = member.name.GetString();
        const auto minor = to_uint32(key);
        if (!minor) fail("'{:.40}' is no minor number", key);
        gpus.push_back({host.GetString(), *minor, json::number(*utilisation, key),
                        bytes_of_minor(node, "gpu_used_memory", key),
                        bytes_of_minor(node, "gpu_total_memory", key)});
      }
    }
  }
  return gpus;
}

}  // namespace gpuidx
