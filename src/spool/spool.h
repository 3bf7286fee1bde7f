#pragma once

#include <string>

#include "record/delivery_status.h"
#include "spool/losses.h"
#include "spool/set_aside.h"

namespace gpuidx::spool {

// The parts of a spool directory, for its sender and for `gpuidx status`.
class Spool {
 public:
  explicit Spool(std::string directory, const Environment& environment = Environment::real())
      : directory_(std::move(directory)), environment_(&environment) {}

  const std::string& directory() const { return directory_; }
  const Environment& environment() const { return *environment_; }

  // A record moves from the first queue to the second if it has to be tried again, so that later
  // ones keep flowing, and to the third once it is stored and lacks only its GPU documents.
  std::string new_queue() const { return directory_ + "/new"; }
  std::string retry_queue() const { return directory_ + "/retry"; }
  std::string gpu_queue() const { return directory_ + "/gpus"; }

  SetAside set_aside() const { return {directory_ + "/set-aside", *environment_}; }
  Losses lost_records() const { return {directory_ + "/lost", *environment_}; }
  Losses lost_gpu_documents() const { return {directory_ + "/lost-gpus", *environment_}; }

  std::string status_file() const { return directory_ + "/mark.json"; }
  std::string destination_file() const { return directory_ + "/destination.json"; }
  std::string heartbeat_file() const { return directory_ + "/heartbeat"; }

  // What the sender last noted of itself; nothing if that is missing or cannot be read.
  std::optional<DeliveryStatus> load_status() const;
  void save_status(const DeliveryStatus& status) const;

  // Brings the status's counts and delivered_through up to date, from the files. The latter
  // never passes `seen`.
  void measure(DeliveryStatus& status) const;

 private:
  std::string directory_;
  const Environment* environment_;
};

}  // namespace gpuidx::spool
