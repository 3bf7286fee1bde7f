#include "node/outbox.h"

#include <utility>

#include "store/writer.h"

namespace gpuidx::node {
namespace {

constexpr std::chrono::seconds kLastWriteLimit{3};

DeliveryOptions delivery_options(const NodeSettings& settings) {
  DeliveryOptions options;
  options.spool = settings.state_directory + "/spool";
  options.cluster = settings.site.cluster;
  options.store = settings.site.store;
  options.spool_max = uint64_t{256} << 20;
  options.look_period = std::chrono::seconds(1);  // looking is much of a collector's cost
  return options;
}

}  // namespace

// Shared with the thread that writes, which may outlive the outbox.
struct Outbox::DirectLine {
  std::unique_ptr<Writer> writer;
  FaultLog fault{log_any, "cannot report on running jobs", "reporting on running jobs again"};
};

Outbox::Outbox(const NodeSettings& settings)
    : open_path_(settings.state_directory + "/open.ndjson"),
      cards_path_(settings.state_directory + "/cards.ndjson"),
      store_(settings.site.store),
      delivery_(delivery_options(settings), log_any),
      direct_(std::make_shared<DirectLine>()) {
  // One that was closed after all has the same id, and is ahead in the spool.
  read_saved(open_path_,
             [&](const json::Value& record) { send(to_record(usage_from_json(record))); });
  // Sent again, in case the store is a new one.
  read_saved(cards_path_, [&](const json::Value& record) {
    const Card card = card_from_json(record);
    if (card.cluster != settings.site.cluster || card.gpu.node != settings.node) return;
    cards_[card.gpu.index] = card;
    send(to_record(card));
  });
}

void Outbox::note(const Card& card) {
  Card& known = cards_[card.gpu.index];
  const auto is_same = [&](auto& detail) { return known.*detail.second == card.*detail.second; };
  if (known.checks == card.checks &&
      std::all_of(std::begin(kCardDetails), std::end(kCardDetails), is_same))
    return;
  known = card;
  send(to_record(card));
  std::string lines;
  for (const auto& [index, each] : cards_) lines += to_record(each).json + "\n";
  save_or_log(cards_path_, lines);
}

void Outbox::publish(const std::vector<Usage>& open, const CollectorReport& report) {
  std::string lines;
  std::map<uint32_t, const Usage*> newest;  // a GPU has one latest record, also if it is shared
  for (const Usage& usage : open) {
    lines += to_record(usage).json + "\n";
    const Usage*& slot = newest[usage.gpu.index];
    if (slot == nullptr || slot->sampled_seconds < usage.sampled_seconds) slot = &usage;
  }
  if (std::exchange(has_saved_stretches_, !open.empty()) || !open.empty())
    save_or_log(open_path_, lines);
  std::vector<Record> latest = {to_record(report)};
  for (const auto& [index, usage] : newest) latest.push_back(to_latest_record(*usage));
  write_directly(std::move(latest), std::chrono::seconds(0));
}

void Outbox::finish(const std::vector<Usage>& open, const CollectorReport& report) {
  std::vector<Record> records = {to_record(report)};
  for (const Usage& usage : open) send(records.emplace_back(to_record(usage)));
  save_or_log(open_path_, "");
  // What stays in the spool waits for the next start, which for a node that is retired never comes.
  write_directly(std::move(records), kLastWriteLimit);
}

void Outbox::write_directly(std::vector<Record> records, std::chrono::seconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  if (written_.valid() && written_.wait_until(deadline) != std::future_status::ready) return;
  written_ = in_background([line = direct_, store = store_, records = std::move(records)] {
    try {
      if (!line->writer) line->writer = open_writer(store);
      require_stored(line->writer->write(records), "usage");
      line->fault.clear();
    } catch (const std::exception& error) {
      line->fault.raise(error.what());
    }
  });
  written_.wait_until(deadline);
}

}  // namespace gpuidx::node
