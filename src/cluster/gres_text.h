#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/index_list.h"

namespace gpuidx {

// Slurm cuts the index lists of a job and of a node to these lengths, without a sign.
constexpr size_t kJobIndexListBytes = 127;
constexpr size_t kNodeIndexListBytes = 63;

// "2/4": how much of one GPU's shards or MPS is taken.
struct GresPortion {
  uint64_t used = 0;
  uint64_t total = 0;
};

// One item of a node's Gres or GresUsed, or of a job's GRES on one node.
struct GresItem {
  std::string name;  // gpu, shard or mps
  std::string type;
  uint64_t count = 0;
  bool has_indices = false;           // it has an IDX list, which may be empty
  Indices indices;                    // without the last piece of a list that may be cut
  std::vector<GresPortion> portions;  // shard and MPS, from 23.11

  bool is_shared() const { return name != "gpu"; }
};

// Reads "gpu:a100:2(IDX:0,3),gpu:v100(CNT:1),shard:3(2/4,1/4),mps:1K(S:0)". Other GRES are left
// out. Throws Error.
std::vector<GresItem> parse_gres(std::string_view text, size_t index_list_bytes);

}  // namespace gpuidx
