#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "base/fault_log.h"
#include "base/text.h"
#include "store/store_options.h"

namespace gpuidx {

// Each heartbeat says how many seconds later a save of the job state may still be its own
// slurmctld's.
constexpr Time kGraceWhileRunning = 3;  // a crash, or a reconfigure from 23.11 on, may come next
constexpr Time kGraceAtShutdown = 0;
constexpr Time kGraceAtHandBack =
    30;  // a backup unloads the plugin first, and has this long to save

struct DeliveryOptions {
  std::string spool;
  std::string cluster;
  StoreOptions store;
  uint64_t spool_max = uint64_t{2} << 30;
  bool keeps_status = false;
  std::string job_state;        // slurmctld's file, for a sender that keeps a status
  bool job_index_only = false;  // send no GPU documents and no status

  // How often the sender looks for records. Waking it would cost the hook a system call.
  std::chrono::milliseconds look_period{100};

  // If set, records are spooled and not sent, and this is given as the cause.
  std::string configuration_error;

  // The plugin that runs behind ours, such as jobcomp/filetxt, for the status to tell of.
  std::string forward;

  Strings uncounted_gres;  // likewise

  // If set, the slurm.conf of a slurmdbd whose PrivateData decides who may read a directory store.
  std::string accounting_conf;

  // The stock plugin's elasticsearch_state, to take over if it exists.
  std::string stock_backlog;
  bool keeps_stock_scripts = false;
};

// Spools records, and sends them to the store from threads of its own. A fault is logged and
// waited out; nothing here throws once it is constructed.
class Delivery {
 public:
  Delivery(DeliveryOptions options, Logger log);

  // Returns within a second. A thread stuck in a name lookup or on a dead file system is left
  // behind, and may still call the logger. exit() stops the threads in the same way.
  ~Delivery();

  // One write(2): no network, no fsync, no lookup, and no wait for the sender.
  void append(std::string_view json_line) noexcept;

  // Has what was appended sent now, and not at the next look.
  void wake();

  // For a record that could not even be made.
  void count_lost(const std::string& cause);

  // Whether that other plugin does its part.
  FaultLog& forwarding();

  // What the last heartbeat is to say.
  void set_last_grace(Time grace);

 private:
  class Workers;

  std::shared_ptr<Workers> workers_;
};

}  // namespace gpuidx
