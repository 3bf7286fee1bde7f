#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "node/device.h"
#include "node/kernel_log.h"

namespace gpuidx::node {

// What one round learned of one card.
struct Observation {
  std::optional<Identity> identity;  // kept from the first time that it was told
  std::optional<Reading> reading;
  std::vector<uint32_t> xids;
  std::string trouble;  // why there is no reading
  bool is_lost = false;
  bool is_let_go = false;  // on purpose, so there is no reading and no trouble
  Checks checks = {};      // empty in most rounds
  // What the kernel's log adds: more about those of `xids`, and those from before the collector's
  // start.
  std::vector<LoggedXid> logged = {};
  std::vector<LoggedXid> earlier = {};
};

// Reads each card on a thread of its own, since a call into a sick driver may never return.
class Poller {
 public:
  Poller();
  Poller(const Poller&) = delete;
  Poller& operator=(const Poller&) = delete;
  // Leaves behind a thread that is stuck.
  ~Poller();

  void add(Devices cards);

  // One for each card, in the order added. A card that outlasts `patience` is not waited for again
  // until it answers. A card's health is checked when that is asked for, and after an Xid.
  std::vector<Observation> poll(std::chrono::milliseconds patience, bool wants_checks = false);

  // From the next poll on, these cards are closed and the others are read.
  void let_go(const std::set<size_t>& positions);

 private:
  struct State;
  static void serve(State& state, size_t position, Device& card);

  std::shared_ptr<State> state_;
};

}  // namespace gpuidx::node
