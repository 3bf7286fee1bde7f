#pragma once

#include <deque>
#include <map>
#include <optional>

#include "node/tracker.h"
#include "record/health.h"

namespace gpuidx::node {

// Turns rounds into health events, and keeps the collector's report. Does no I/O.
class HealthWatch {
 public:
  // The report's `seen`, `gpus` and `open` are what an earlier collector left.
  explicit HealthWatch(CollectorReport report) : report_(std::move(report)) {}

  std::vector<HealthEvent> advance(const Round& round);
  // The repeats that were held back.
  std::vector<HealthEvent> finish();

  const CollectorReport& report() const { return report_; }
  // Whether the report has changed since the last call, in more than its time and counters.
  bool take_news() { return std::exchange(has_news_, false); }

 private:
  // Ten records at once, and then one every ten minutes.
  struct Allowance {
    Time spent_until = 0;
    bool take(Time time);
  };
  struct Repeats {
    int64_t unsent = 0;
    Time last = 0;
    LoggedXid logged;  // the latest that the kernel's log has of it
    Time sent_at = 0;
    Allowance allowance;
  };
  // A state that single checks show by chance, and that stands only if it lasts.
  struct Persistence {
    std::deque<Window> shown;  // the times for which a check that showed it speaks
    Time checked = 0;
    Time clear_since = 0;

    // Nothing while it is too early to say.
    std::optional<bool> stands(bool is_shown, Time time);
  };

  struct Memory {
    std::map<uint32_t, Repeats> xids;
    std::map<std::string, Allowance> changes;  // by event
    Time unread_since = 0;
    bool was_read = false;
    bool was_busy = false;
    Persistence slowdown;
    Persistence nvlink_trouble;
    std::optional<int64_t> nvlink_errors;
  };

  void follow_cards(const Round& round);
  void watch(WatchedGpu& gpu, const Round& round);
  void note_xids(const WatchedGpu& gpu, const Observation& card);
  void note_earlier_xids(const WatchedGpu& gpu, const std::vector<LoggedXid>& earlier);
  void keep_open(const HealthEvent& event);
  void note_return(const WatchedGpu& gpu);
  void note_check(WatchedGpu& gpu, const std::string& event, const Check& check, bool is_busy);
  void send_repeats(const WatchedGpu& gpu, uint32_t xid, Repeats& repeats);
  void note_unread(WatchedGpu& gpu, const std::string& trouble, bool is_lost, bool may_be_lost);
  void note_reset(WatchedGpu& gpu, const Observation& card);
  void note_state(const WatchedGpu& gpu, const std::string& event, const Check& check);
  void recover(const WatchedGpu& gpu, const std::string& ends);

  HealthEvent event_of(const WatchedGpu& gpu, const std::string& event) const;
  HealthEvent* find_open(const HealthEvent& like);
  template <typename Predicate>
  void forget(Predicate is_over);

  CollectorReport report_;
  std::map<uint32_t, Memory> memories_;  // by IDX
  std::vector<HealthEvent> outgoing_;
  Time previous_round_ = 0;
  bool has_news_ = true;
};

}  // namespace gpuidx::node
