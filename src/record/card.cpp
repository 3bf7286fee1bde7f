#include "record/card.h"

#include <fmt/core.h>

namespace gpuidx {

Record to_record(const Card& card) {
  RecordBuilder out(Kind::kCard, card.cluster, fmt::format("{}:{}", card.gpu.id(), card.since),
                    card.since);
  out.text("node", card.gpu.node).integer("gpu_index", card.gpu.index);
  out.text("gpu_id", card.gpu.id()).text("source", card.source);
  for (const auto& [key, member] : kCardDetails) out.text_if(key, card.*member);
  if (!card.checks.empty()) out.texts("checks", card.checks);
  return out.finish_record();
}

Card card_from_json(const json::Value& record) {
  Card card;
  card.cluster = json::text(record, "cluster");
  card.gpu = {json::text(record, "node"), json::uint32(record, "gpu_index").value_or(0)};
  if (card.gpu.node.empty() && json::find(record, "gpu_id") != nullptr)
    card.gpu = gpu_of_record(record);
  card.since = json::time(record, "@start");
  card.source = json::text(record, "source");
  for (const auto& [key, member] : kCardDetails) card.*member = json::text(record, key);
  card.checks = json::texts(record, "checks");
  return card;
}

}  // namespace gpuidx
