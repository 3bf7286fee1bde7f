#include "delivery/delivery.h"

#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "base/error.h"
#include "delivery/queue_sender.h"
#include "delivery/status_publisher.h"
#include "delivery/stock_backlog.h"
#include "delivery/store_access.h"

namespace gpuidx {
namespace {

using namespace std::chrono_literals;

constexpr auto kFlushPeriod = 250ms;
constexpr auto kStopLimit = 900ms;

// For side matters, which fail too in an outage that is being logged already.
constexpr Time kGrace = 10;

}  // namespace

// What the threads share. Each holds it alive, in case it is left behind.
class Delivery::Workers : public std::enable_shared_from_this<Workers> {
 public:
  Workers(DeliveryOptions options, Logger log)
      : options_(std::move(options)),
        log_([this, log = std::move(log)](Severity severity, const std::string& message) {
          if (!stopping_) log(severity, message);  // a request that we cut off is no news
        }),
        spool_writer_(spool::Spool(options_.spool), options_.spool_max, options_.store.keep_free,
                      log_) {}

  void start() {
    stop_at_exit();
    // Signals are the host's to handle, so our threads start with all of them blocked.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const auto unblock = [&](void* /*nothing*/) { pthread_sigmask(SIG_SETMASK, &before, nullptr); };
    const std::shared_ptr<void> guard(nullptr, unblock);
    std::vector loops{&Workers::keep_spool, &Workers::send_records,
                      &Workers::send_gpu_documents_and_status};
    if (!options_.accounting_conf.empty()) loops.push_back(&Workers::keep_access);
    for (const auto loop : loops) {
      threads_.emplace_back([self = shared_from_this(), loop] { self->run(loop); });
    }
  }

  void stop() {
    if (getpid() != process_) return;  // a forked child has none of the threads
    const std::lock_guard one_at_a_time(stop_mutex_);
    std::unique_lock lock(mutex_);
    stopping_ = true;
    changed_.notify_all();
    const bool all_ended =
        changed_.wait_for(lock, kStopLimit, [&] { return ended_threads_ >= threads_.size(); });
    lock.unlock();
    for (std::thread& thread : threads_) {
      if (all_ended) {
        thread.join();
      } else {
        thread.detach();
      }
    }
    threads_.clear();
  }

 private:
  friend class Delivery;

  // Slurm's fatal() calls exit() without unloading us, and the handlers of OpenSSL then free what
  // the threads use. Handlers run last to first, so ours is added once libcurl has started.
  void stop_at_exit() {
    try {
      open_writer(options_.store);
    } catch (const Error& error) {
      static_cast<void>(error);  // the threads meet it again, and report it
    }
    const auto handler = [](int /*status*/, void* argument) {
      const std::unique_ptr<std::weak_ptr<Workers>> weak(
          static_cast<std::weak_ptr<Workers>*>(argument));
      if (const std::shared_ptr<Workers> workers = weak->lock()) workers->stop();
    };
    on_exit(handler, new std::weak_ptr<Workers>(weak_from_this()));
  }

  void send_records() {
    std::unique_ptr<Writer> writer;
    const QueueSender::Context context = context_for(writer, store_failing_, store_refusing_);
    QueueSender fresh(QueueSender::Queue::kNew, context);
    QueueSender retries(QueueSender::Queue::kRetry, context);
    take_over_stock_backlog();
    while (!stopping_) {
      const uint64_t appended = spool_writer_.new_queue.appended();
      const bool is_busy = fresh.step();
      if (retries.step() || is_busy) continue;
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, options_.look_period, [&] {
        return stopping_ || spool_writer_.new_queue.appended() != appended;
      });
    }
  }

  // On a thread and a connection of their own, so that they can hang without delaying records.
  void send_gpu_documents_and_status() {
    std::unique_ptr<Writer> writer;
    const QueueSender::Context context = context_for(writer, gpus_failing_, gpus_failing_);
    QueueSender gpus(QueueSender::Queue::kGpus, context);
    while (!stopping_) {
      publish_status(context);
      // In an outage they would only fail too, and say so a second time.
      if (store_failing_.state().stands || !gpus.step()) pause(options_.look_period);
    }
  }

  void keep_spool() {
    do {
      spool_writer_.maintain();
      if (options_.keeps_status) publisher_.renew();
    } while (pause(kFlushPeriod));
    spool_writer_.maintain();
    if (options_.keeps_status) publisher_.sign_off(last_grace_);
  }

  void keep_access() {
    keep_store_access(options_.store, options_.accounting_conf, privacy_failing_, stopping_,
                      [this] { return pause(1s); });
  }

  // Runs one of the loops above; nothing may escape a thread of the scheduler.
  void run(void (Workers::*loop)()) noexcept {
    for (bool again = true; again;) {
      try {
        try {
          (this->*loop)();
          again = false;
        } catch (const std::exception& error) {
          again = pause(1s);
          broken_.raise(error.what());
        }
      } catch (...) {
        again = pause(1s);
      }
    }
    const std::lock_guard lock(mutex_);
    ++ended_threads_;
    changed_.notify_all();
  }

  // False if it is time to stop.
  bool pause(std::chrono::milliseconds length) {
    std::unique_lock lock(mutex_);
    return !changed_.wait_for(lock, length, [this] { return stopping_.load(); });
  }

  QueueSender::Context context_for(std::unique_ptr<Writer>& writer, FaultLog& failing,
                                   FaultLog& refusing) {
    const auto open = [this, &writer]() -> Writer& {
      if (!options_.configuration_error.empty()) throw Error(options_.configuration_error);
      if (!writer) writer = open_writer(options_.store, &stopping_);
      return *writer;
    };
    const auto on_stored = [this] {
      if (options_.keeps_status) publisher_.note_delivery();
    };
    return {spool_writer_, open,     !options_.job_index_only, log_,
            failing,       refusing, names_failing_,           on_stored};
  }

  void take_over_stock_backlog() {
    const std::string& path = options_.stock_backlog;
    if (path.empty() || access(path.c_str(), F_OK) != 0) return;
    size_t taken = 0;
    size_t offered = 0;
    try {
      read_stock_backlog(path, options_.cluster, options_.keeps_stock_scripts, [&](auto& line) {
        ++offered;
        if (stopping_ || !spool_writer_.has_room_for(line.size())) {
          fail("{} does not fit in the spool, and waits for the next start", path);
        }
        spool_writer_.new_queue.append(line, now());
        ++taken;
      });
    } catch (const Error& error) {
      log_(Severity::kError, error.what());
      if (taken < offered || taken == 0) return;
    }
    spool_writer_.new_queue.flush();
    // The stock plugin would send the file again at each start; a copy is kept all the same.
    std::rename(path.c_str(), (path + ".imported").c_str());
    log_(Severity::kInfo, fmt::format("took over {} waiting record(s) from {}", taken, path));
  }

  void publish_status(const QueueSender::Context& context) {
    if (!options_.keeps_status || options_.job_index_only) return;
    try {
      if (publisher_.publish(context.writer())) status_failing_.clear();
    } catch (const Error& error) {
      if (!store_failing_.state().stands) status_failing_.raise(error.what());
    }
  }

  std::atomic<bool> stopping_{false};
  std::atomic<Time> last_grace_{kGraceWhileRunning};
  const DeliveryOptions options_;
  const Logger log_;
  spool::SpoolWriter spool_writer_;

  FaultLog store_failing_{log_, "records wait in the spool", "the store takes records again"};
  FaultLog store_refusing_{log_, "the store refuses some records, which wait in the spool",
                           "the refused records are stored", kGrace};
  FaultLog names_failing_{log_, "some records wait in the spool for their owners' names",
                          "names are found again", kGrace};
  FaultLog gpus_failing_{log_, "GPU documents wait in the spool, while job records are stored",
                         "GPU documents are stored again", kGrace};
  FaultLog status_failing_{log_, "the mark that gpuidx status reads cannot be stored",
                           "the mark is stored again", kGrace};
  FaultLog broken_{log_, "the sender starts over", ""};
  FaultLog forward_failing_{log_, options_.forward + " misses jobs, which gpuidx still records",
                            options_.forward + " works again"};
  FaultLog privacy_failing_{log_, "who may read the store is not settled",
                            "who may read the store is settled", kGrace};
  StatusPublisher publisher_{spool_writer_,
                             options_,
                             {{&gpus_failing_, &names_failing_, &store_refusing_, &store_failing_},
                              forward_failing_,
                              privacy_failing_}};

  const pid_t process_ = getpid();
  std::vector<std::thread> threads_;
  std::mutex stop_mutex_;  // taken first
  std::mutex mutex_;
  std::condition_variable changed_;
  size_t ended_threads_ = 0;
};

Delivery::Delivery(DeliveryOptions options, Logger log) {
  options.store.needs_private_credentials = true;
  options.store.spool = options.spool;
  options.store.spool_max = options.spool_max;
  workers_ = std::make_shared<Workers>(std::move(options), std::move(log));
  try {
    workers_->start();
  } catch (...) {
    workers_->stop();
    throw;
  }
}

Delivery::~Delivery() { workers_->stop(); }

void Delivery::count_lost(const std::string& cause) { workers_->spool_writer_.count_lost(cause); }

void Delivery::wake() {
  const std::lock_guard lock(workers_->mutex_);
  workers_->changed_.notify_all();
}

FaultLog& Delivery::forwarding() { return workers_->forward_failing_; }

void Delivery::set_last_grace(Time grace) { workers_->last_grace_ = grace; }

[[gnu::hot]] void Delivery::append(std::string_view json_line) noexcept {
  try {
    workers_->spool_writer_.add_record(json_line);
  } catch (...) {
    return;  // counted already; only the log line failed
  }
}

}  // namespace gpuidx
