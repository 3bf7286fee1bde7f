#include "record/card.h"

#include <fmt/core.h>

namespace gpuidx {

Record to_record(const Card& card) {
  RecordBuilder out(Kind::kCard, card.cluster, fmt::format("{}:{}", card.gpu.id(), card.since),
                    card.since);
  out.text("node", card.gpu.node).integer("gpu_index", card.gpu.index);
  out.text("gpu_id", card.gpu.id()).text("source", card.source).text_if("gpu_uuid", card.uuid);
  out.text_if("pci_address", card.pci_address).text_if("device_file", card.device_file);
  out.text_if("serial", card.serial).text_if("part_number", card.part_number);
  out.text_if("vbios", card.vbios).text_if("driver", card.driver).text_if("model", card.model);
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
  card.uuid = json::text(record, "gpu_uuid");
  card.pci_address = json::text(record, "pci_address");
  card.device_file = json::text(record, "device_file");
  card.serial = json::text(record, "serial");
  card.part_number = json::text(record, "part_number");
  card.vbios = json::text(record, "vbios");
  card.driver = json::text(record, "driver");
  card.model = json::text(record, "model");
  card.checks = json::texts(record, "checks");
  return card;
}

}  // namespace gpuidx
