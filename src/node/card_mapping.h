#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "node/device.h"

namespace gpuidx::node {

// Slurm's GPUs on this node.
struct Listing {
  std::vector<Strings> files;  // the device files of each, by IDX
  bool allows_sharing = true;  // shards or MPS are configured, or may be
};

constexpr size_t kMaxGpusPerNode = 1024;

// Reads what `slurmd -G` prints. Throws Error if that does not tell the order beyond doubt.
Listing parse_listing(std::string_view output);

// "/dev/nvidia[0-1],/dev/nvidia3", in the order written.
Strings expand_device_files(std::string_view text);

// slurmd keeps the list that it started with, while `slurmd -G` looks afresh. Given both for one
// slurmd, this keeps the first if cards have only gone missing, and else empties what differs.
Listing reconcile(const Listing& first, const Listing& fresh);

// The card behind one IDX.
struct Placement {
  std::optional<size_t> card;  // its position among the identities; absent where unsure
  std::string device_file;
  bool is_partition = false;  // such as a MIG instance
  std::string doubt;          // why there is no card
};

// By IDX. An identity is absent for a card that has never answered. `partitions` are the
// names of device files that are parts of some card.
std::vector<Placement> place_gpus(const Listing& listing,
                                  const std::vector<std::optional<Identity>>& identities,
                                  const Strings& partitions = {});

}  // namespace gpuidx::node
