#include "node/outbox.h"

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "node/log.h"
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
  return options;
}

template <typename Visit>
void read_saved(const std::string& path, Visit visit) {
  try {
    const std::string text = read_file(path).value_or("");
    for (const std::string_view line : split(text, '\n')) {
      if (!line.empty()) visit(json::parse(line));
    }
  } catch (const Error& error) {
    log(fmt::format("ignoring the rest of {}: {}", path, error.what()));
  }
}

void save(const std::string& path, const std::string& lines) {
  try {
    replace_file(path, lines);
  } catch (const Error& error) {
    log(error.what());
  }
}

}  // namespace

// Writes past the spool, for records that would be stale after an outage. Only the newest batch
// waits, and one that fails is dropped.
class Outbox::DirectLine {
 public:
  void offer(std::vector<Record> records) {
    const std::lock_guard lock(mutex_);
    waiting_ = std::move(records);
    changed_.notify_all();
  }

  void wait_until_written(std::chrono::seconds limit) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, limit, [&] { return waiting_.empty() && !is_writing_; });
  }

  void stop() {
    stopping_ = true;
    offer({});
  }

  void serve(const StoreOptions& store) {
    for (std::unique_lock lock(mutex_);;) {
      changed_.wait(lock, [&] { return stopping_ || !waiting_.empty(); });
      if (stopping_) return;
      const std::vector<Record> records = std::exchange(waiting_, {});
      is_writing_ = true;
      lock.unlock();
      write(store, records);
      lock.lock();
      is_writing_ = false;
      changed_.notify_all();
    }
  }

 private:
  void write(const StoreOptions& store, const std::vector<Record>& records) {
    std::string failure;
    try {
      if (!writer_) writer_ = open_writer(store, &stopping_);
      for (const Outcome& outcome : writer_->write(records)) {
        if (outcome.verdict != Outcome::kStored) failure = outcome.reason;
      }
    } catch (const std::exception& error) {
      failure = error.what();
    }
    if (!std::exchange(is_failing_, !failure.empty()) && is_failing_) {
      log("cannot report on running jobs: " + failure);
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Record> waiting_;
  bool is_writing_ = false;
  std::atomic<bool> stopping_ = false;
  std::unique_ptr<Writer> writer_;
  bool is_failing_ = false;
};

Outbox::Outbox(const NodeSettings& settings)
    : open_path_(settings.state_directory + "/open.ndjson"),
      cards_path_(settings.state_directory + "/cards.ndjson"),
      delivery_(delivery_options(settings), [](Severity, const std::string& text) { log(text); }),
      direct_(std::make_shared<DirectLine>()) {
  std::thread([line = direct_, store = settings.site.store] { line->serve(store); }).detach();
  // One that was closed after all has the same id, and is ahead in the spool.
  read_saved(open_path_, [&](const json::Value& record) { send(usage_from_json(record)); });
  // Sent again, in case the store is a new one.
  read_saved(cards_path_, [&](const json::Value& record) {
    const Card card = card_from_json(record);
    if (card.cluster != settings.site.cluster || card.gpu.node != settings.node) return;
    cards_[card.gpu.index] = card;
    delivery_.append(to_record(card).json);
  });
}

Outbox::~Outbox() { direct_->stop(); }

void Outbox::send(const Usage& closed) { delivery_.append(to_record(closed).json); }

void Outbox::note(const Card& card) {
  Card& known = cards_[card.gpu.index];
  if (std::tie(known.uuid, known.pci_address, known.device_file) ==
      std::tie(card.uuid, card.pci_address, card.device_file)) {
    return;
  }
  known = card;
  delivery_.append(to_record(card).json);
  std::string lines;
  for (const auto& [index, each] : cards_) lines += to_record(each).json + "\n";
  save(cards_path_, lines);
}

void Outbox::publish(const std::vector<Usage>& open) {
  if (!std::exchange(has_saved_stretches_, !open.empty()) && open.empty()) return;
  std::string lines;
  std::map<uint32_t, const Usage*> newest;  // a GPU has one latest record, also if it is shared
  for (const Usage& usage : open) {
    lines += to_record(usage).json + "\n";
    const Usage*& slot = newest[usage.gpu.index];
    if (slot == nullptr || slot->sampled_seconds < usage.sampled_seconds) slot = &usage;
  }
  save(open_path_, lines);
  std::vector<Record> latest;
  latest.reserve(newest.size());
  for (const auto& [index, usage] : newest) latest.push_back(to_latest_record(*usage));
  direct_->offer(std::move(latest));
}

void Outbox::finish(const std::vector<Usage>& open) {
  std::vector<Record> records;
  for (const Usage& usage : open) delivery_.append(records.emplace_back(to_record(usage)).json);
  save(open_path_, "");
  // What stays in the spool waits for the next start, which for a node that is retired never comes.
  direct_->offer(std::move(records));
  direct_->wait_until_written(kLastWriteLimit);
}

}  // namespace gpuidx::node
