#include "store/directory/duplicates.h"

namespace gpuidx::directory {
namespace {

// A row's place in its month: earlier files and lines have lower ones.
using Place = uint32_t;

// For each id that was entered, its best copy so far. Open addressing, because a month can have a
// million rows and a node for each would cost more than reading them.
class DuplicateTable {
 public:
  DuplicateTable(Kind kind, size_t ids) : later_replaces_(kind == Kind::kRun) {
    while ((size_t{1} << bits_) < 2 * ids) ++bits_;
    slots_.resize(size_t{1} << bits_);
    may_be_entered_.resize(std::min(kMaxFilterBits, 64 * slots_.size()));
  }

  void enter(const RowId& id) {
    slot_for(id) = {id, kUnclaimed};
    may_be_entered_[bit_of(id)] = true;
  }

  // Waiting for memory is most of the cost, so the slots of a block are fetched together.
  void prefetch(const RowId& id) const { __builtin_prefetch(&slots_[home_of(id)]); }
  bool may_have(const RowId& id) const { return may_be_entered_[bit_of(id)]; }

  // To be called in the order of places. Adds the copy that loses, if any, to `losers`.
  void offer(const RowId& id, Place place, std::vector<Place>& losers) {
    Slot& slot = slot_for(id);
    if (slot.place == kFree) return;
    if (slot.place == kUnclaimed) {
      slot = {id, place};
    } else if (later_replaces_ && !slot.id.is_first_hand()) {
      losers.push_back(std::exchange(slot, {id, place}).place);
    } else {
      losers.push_back(place);
    }
  }

 private:
  static constexpr size_t kMaxFilterBits = 1 << 21;  // fits the processor's cache
  static constexpr Place kFree = UINT32_MAX;
  static constexpr Place kUnclaimed = kFree - 1;

  struct Slot {
    RowId id;
    Place place = kFree;
  };

  size_t bit_of(const RowId& id) const { return id.words[1] & (may_be_entered_.size() - 1); }

  size_t home_of(const RowId& id) const {
    return (id.words[0] * uint64_t{0x9e3779b97f4a7c15}) >> (64 - bits_);
  }

  Slot& slot_for(const RowId& id) {
    size_t at = home_of(id);
    while (slots_[at].place != kFree && !slots_[at].id.same_as(id)) {
      at = (at + 1) & (slots_.size() - 1);
    }
    return slots_[at];
  }

  bool later_replaces_;  // a copy that is not first-hand; other records never change
  int bits_ = 1;
  std::vector<bool> may_be_entered_;
  std::vector<Slot> slots_;
};

DuplicateTable enter_ids(const std::vector<Found>& found) {
  size_t count = 0;
  for (const Found& each : found) count += each.rows.size();
  DuplicateTable table(found[0].file->kind(), count);
  for (const Found& each : found) {
    for (const uint16_t row : each.rows) table.prefetch(item_at<RowId>(each.ids, row));
    for (const uint16_t row : each.rows) table.enter(item_at<RowId>(each.ids, row));
  }
  return table;
}

void offer_block(std::string_view ids, uint32_t rows, Place first, DuplicateTable& table,
                 std::vector<Place>& losers) {
  Rows candidates;
  for (uint32_t row = 0; row < rows; ++row) {
    if (const auto id = item_at<RowId>(ids, row); table.may_have(id)) {
      table.prefetch(id);
      candidates.push_back(row);
    }
  }
  for (const uint16_t row : candidates) table.offer(item_at<RowId>(ids, row), first + row, losers);
}

}  // namespace

void drop_duplicates(std::vector<DataFile>& month, std::vector<Found>& found) {
  if (found.empty()) return;
  DuplicateTable table = enter_ids(found);
  // Copies of a run may differ in anything, and those of a usage record or a step share its start.
  Summary times;
  for (const Found& each : found) times.extend(each.block->head.summary);
  const bool has_fixed_start =
      found[0].file->kind() == Kind::kUsage || found[0].file->kind() == Kind::kStep;
  const Window span = has_fixed_start ? Window{times.earliest, times.latest} : Window();
  std::vector<Place> losers;
  std::vector<Place> first_places;  // of the blocks in `found`
  Place place = 0;
  for (DataFile& file : month) {
    if (file.is_outside(span)) continue;
    for (Block& block : file.blocks()) {
      if (!block.head.summary.touches(span)) continue;
      const size_t next = first_places.size();
      const bool is_found = next < found.size() && found[next].block == &block;
      if (is_found) first_places.push_back(place);
      const std::string ids = is_found ? std::move(found[next].ids) : file.column(block, kIds);
      offer_block(ids, block.head.rows, place, table, losers);
      place += block.head.rows;
    }
    file.close();
  }
  std::sort(losers.begin(), losers.end());
  for (size_t i = 0; i < found.size() && !losers.empty(); ++i) {
    const auto has_lost = [&](uint16_t row) {
      return std::binary_search(losers.begin(), losers.end(), first_places[i] + row);
    };
    Rows& rows = found[i].rows;
    rows.erase(std::remove_if(rows.begin(), rows.end(), has_lost), rows.end());
  }
}

}  // namespace gpuidx::directory
