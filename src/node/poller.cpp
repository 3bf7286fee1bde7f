#include "node/poller.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

namespace gpuidx::node {
namespace {

// The figures that were read stand without it.
Checks check_or_nothing(Device& card) {
  try {
    return card.check();
  } catch (const Error&) {
    return {};
  }
}

Identity identify_with_checks(Device& card) {
  Identity identity = card.identify();
  for (const auto& [event, level] : check_or_nothing(card)) identity.checks.push_back(event);
  return identity;
}

}  // namespace

struct Poller::State {
  struct Slot {
    uint64_t asked_in = 0;  // the round that it works on; 0 while it rests
    bool wants_checks = true;
    bool is_unwanted = false;
    Observation seen;
  };

  std::mutex mutex;
  std::condition_variable asked;
  std::condition_variable answered;
  std::deque<Slot> slots;  // which stay in place when more come
  uint64_t round = 0;
  size_t awaited = 0;
  bool stopping = false;
  Slot* closing = nullptr;  // while it is, no other card is asked

  // One that is still open, once no call is under way that closing it would upset.
  Slot* next_to_close() {
    if (std::any_of(slots.begin(), slots.end(),
                    [](const Slot& slot) { return slot.asked_in != 0; }))
      return nullptr;
    const auto found = std::find_if(slots.begin(), slots.end(), [](const Slot& slot) {
      return slot.is_unwanted && !slot.seen.is_let_go;
    });
    return found != slots.end() ? &*found : nullptr;
  }
};

Poller::Poller() : state_(std::make_shared<State>()) {}

void Poller::add(Devices cards) {
  const std::lock_guard lock(state_->mutex);
  for (std::unique_ptr<Device>& card : cards) {
    std::thread([state = state_, position = state_->slots.size(), card = std::move(card)] {
      serve(*state, position, *card);
    }).detach();
    state_->slots.emplace_back();
  }
}

Poller::~Poller() {
  const std::lock_guard lock(state_->mutex);
  state_->stopping = true;
  state_->asked.notify_all();
}

void Poller::serve(State& state, size_t position, Device& card) {
  const auto unlocked = [](std::unique_lock<std::mutex>& lock, auto call) {
    lock.unlock();
    auto result = call();
    lock.lock();
    return result;
  };
  bool has_xids = false;
  for (std::unique_lock lock(state.mutex);;) {
    State::Slot& slot = state.slots[position];
    state.asked.wait(lock, [&] { return state.stopping || slot.asked_in != 0; });
    if (state.stopping) return;
    Observation& seen = slot.seen;
    if (state.closing == &slot) {
      lock.unlock();
      card.let_go();
      lock.lock();
      seen.is_let_go = true;
      slot.asked_in = 0;
      state.closing = nullptr;
      state.answered.notify_one();
      continue;
    }
    try {
      if (!seen.identity)
        seen.identity = unlocked(lock, [&] { return identify_with_checks(card); });
      const bool had_xids = std::exchange(has_xids, false);
      // Before the reading, which fails or hangs just when there are some.
      for (const uint32_t xid : unlocked(lock, [&] { return card.take_xids(); })) {
        seen.xids.push_back(xid);
        has_xids = true;
      }
      // Not in every round of a burst. It comes first, so that no card seems well unchecked.
      if (card.take_alert() || slot.wants_checks || has_xids != had_xids)
        seen.checks = unlocked(lock, [&] { return check_or_nothing(card); });
      seen.reading = unlocked(lock, [&] { return card.read(); });
      seen.trouble.clear();
      slot.wants_checks = false;
    } catch (const std::exception& error) {
      if (!lock.owns_lock()) lock.lock();
      seen.trouble = error.what();
      seen.is_lost = dynamic_cast<const DeviceLost*>(&error) != nullptr;
    }
    if (std::exchange(slot.asked_in, 0) == state.round && --state.awaited == 0) {
      state.answered.notify_one();
    }
  }
}

void Poller::let_go(const std::set<size_t>& positions) {
  const std::lock_guard lock(state_->mutex);
  for (size_t position = 0; position < state_->slots.size(); ++position) {
    State::Slot& slot = state_->slots[position];
    slot.is_unwanted = positions.count(position) != 0;
    if (slot.is_unwanted || !slot.seen.is_let_go) continue;
    slot.seen.is_let_go = false;
    slot.wants_checks = true;
  }
}

std::vector<Observation> Poller::poll(std::chrono::milliseconds patience, bool wants_checks) {
  std::unique_lock lock(state_->mutex);
  ++state_->round;
  state_->awaited = 0;
  if (State::Slot* open = state_->next_to_close()) {
    state_->closing = open;
    open->asked_in = state_->round;
    state_->asked.notify_all();
    state_->answered.wait_for(lock, patience, [&] { return state_->closing == nullptr; });
  }
  for (State::Slot& slot : state_->slots) {
    slot.seen.reading.reset();
    slot.seen.trouble = "it does not answer";
    slot.seen.is_lost = false;
    slot.wants_checks |= wants_checks;
    if (slot.asked_in != 0 || slot.seen.is_let_go || state_->closing != nullptr) continue;
    slot.asked_in = state_->round;
    ++state_->awaited;
  }
  lock.unlock();
  state_->asked.notify_all();
  lock.lock();
  state_->answered.wait_for(lock, patience, [&] { return state_->awaited == 0; });
  std::vector<Observation> observations;
  for (State::Slot& slot : state_->slots) {
    observations.push_back(slot.seen);
    slot.seen.xids.clear();
    slot.seen.checks.clear();
  }
  return observations;
}

}  // namespace gpuidx::node
