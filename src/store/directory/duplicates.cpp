#include "store/directory/row_finder.h"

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

  // The ids of these rows of a block, whose first row is at `first`.
  void enter(std::string_view ids, const Rows& rows, Place first) {
    for (const uint16_t row : rows) may_be_entered_[bit_of(item_at<RowId>(ids, row))] = true;
    for_each_slot(ids, rows, first, [&](Slot& best, const Slot& copy) {
      if (best.place == kFree) {
        best = copy;
      } else {
        keep_better(best, copy);
      }
    });
  }

  // Once all are entered, sets a block's other rows against them.
  void offer(std::string_view ids, const Rows& entered, Place first) {
    Rows rows;
    auto next_entered = entered.begin();
    for (size_t row = 0; row < ids.size() / sizeof(RowId); ++row) {
      if (next_entered != entered.end() && *next_entered == row) {
        ++next_entered;
      } else if (may_be_entered_[bit_of(item_at<RowId>(ids, row))]) {
        rows.push_back(row);
      }
    }
    for_each_slot(ids, rows, first, [&](Slot& best, const Slot& copy) {
      if (best.place != kFree) keep_better(best, copy);
    });
  }

  std::vector<Place> take_losers() {
    std::sort(losers_.begin(), losers_.end());
    return std::move(losers_);
  }

 private:
  static constexpr size_t kMaxFilterBits = 1 << 21;  // fits the processor's cache
  static constexpr Place kFree = UINT32_MAX;

  struct Slot {
    RowId id;
    Place place = kFree;
  };

  // Waiting for memory is most of the cost, so the slots of a block are fetched together.
  template <typename Visit>
  void for_each_slot(std::string_view ids, const Rows& rows, Place first, const Visit& visit) {
    for (const uint16_t row : rows) __builtin_prefetch(&slots_[home_of(item_at<RowId>(ids, row))]);
    for (const uint16_t row : rows) {
      const auto id = item_at<RowId>(ids, row);
      visit(slot_for(id), Slot{id, first + row});
    }
  }

  void keep_better(Slot& best, const Slot& copy) {
    const bool is_earlier = copy.place < best.place;
    const bool later_wins = later_replaces_ && !(is_earlier ? copy : best).id.is_first_hand();
    losers_.push_back(is_earlier != later_wins ? std::exchange(best, copy).place : copy.place);
  }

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
  std::vector<Place> losers_;
};

// Copies of a run may differ in anything, and those of a bulky kind share their start.
Window span_of_copies(const std::vector<Found>& found) {
  if (!rules_of(found[0].file->kind()).is_bulky()) return {};
  Summary times;
  for (const Found& each : found) times.extend(each.block->head.summary);
  return {times.earliest, times.latest};
}

// `visit` gets each block that can hold a copy, its first place, and its entry of `found` or null.
template <typename Visit>
void for_each_block(std::vector<DataFile>& month, std::vector<Found>& found, const Visit& visit) {
  const Window span = span_of_copies(found);
  auto next = found.begin();
  Place place = 0;
  for (DataFile& file : month) {
    if (file.is_outside(span)) continue;
    for (Block& block : file.blocks()) {
      if (!block.head.summary.touches(span)) continue;
      visit(file, block, place, next != found.end() && next->block == &block ? &*next++ : nullptr);
      place += block.head.rows;
    }
    file.close();
  }
}

}  // namespace

void drop_duplicates(std::vector<DataFile>& month, std::vector<Found>& found) {
  if (found.empty()) return;
  size_t count = 0;
  for (const Found& each : found) count += each.rows.size();
  DuplicateTable table(found[0].file->kind(), count);
  std::vector<Place> first_places;  // of the blocks in `found`
  for_each_block(month, found, [&](DataFile& /*file*/, Block& /*block*/, Place first, Found* hit) {
    if (hit == nullptr) return;
    table.enter(hit->ids, hit->rows, first);
    first_places.push_back(first);
  });
  for_each_block(month, found, [&](DataFile& file, Block& block, Place first, Found* hit) {
    if (hit != nullptr) {
      table.offer(std::exchange(hit->ids, {}), hit->rows, first);
    } else {
      table.offer(file.column(block, kIds), {}, first);
    }
  });
  const std::vector<Place> losers = table.take_losers();
  for (size_t i = 0; i < found.size() && !losers.empty(); ++i) {
    const auto has_lost = [&](uint16_t row) {
      return std::binary_search(losers.begin(), losers.end(), first_places[i] + row);
    };
    Rows& rows = found[i].rows;
    drop_if(rows, has_lost);
  }
}

}  // namespace gpuidx::directory
