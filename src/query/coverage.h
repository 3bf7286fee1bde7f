#pragma once

#include <map>

#include "record/action.h"
#include "record/delivery_status.h"
#include "store/reader.h"

namespace gpuidx {

// The senders' latest words; of all clusters if none is named.
std::vector<DeliveryStatus> read_delivery_statuses(Reader& store, const NameSet& clusters = {});

// Which times the store answers for. Read it before the runs, or one that is delivered in between
// would be vouched for and not seen.
class Coverage {
 public:
  // What became of a run, by the time of its end.
  enum Fate {
    kNoSender,     // its cluster's records are only ever imported
    kNotRecorded,  // the plugin was not yet installed, or the run was pruned
    kSwitchedOff,  // it was not loaded for a while, or wrote to another store
    kDelivered,
    kUnconfirmed,  // the sender has not reported since
    kWaiting,      // it may be in the spool
  };

  Coverage(Reader& store, const NameSet& clusters);

  Fate fate_of(const std::string& cluster, Time end) const;

  // Null, or nothing, if the cluster has no sender.
  const DeliveryStatus* sender_of(const std::string& cluster) const;
  std::optional<Time> delivered_through(const std::string& cluster) const;

  // The first moment from `time` on at which a run may have ended that will never be delivered.
  Time first_hole(const std::string& cluster, Time time) const;

  // Whether runs that may touch the window are known to exist, and are not in the store.
  bool lacks_runs(const Window& window) const;

  // What an answer about the window lacks, a sentence each.
  Strings gaps_in(const Window& window) const;
  // The same for another kind of record; empty if none of it was pruned.
  std::string pruned_from(Kind kind, const Window& window) const;

 private:
  Time pruned_before(Kind kind) const;

  std::map<std::string, DeliveryStatus> senders_;  // by cluster
  std::vector<Action> prunings_;
  bool shows_everyone_;
};

}  // namespace gpuidx
