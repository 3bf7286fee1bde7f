#pragma once

#include <string>
#include <vector>

#include "cluster/live.h"
#include "query/runs.h"
#include "record/census.h"
#include "store/reader.h"

namespace gpuidx {

struct MapHolder {
  size_t run = 0;    // in HolderMap::runs
  std::string gres;  // gpu, shard or mps
  double share = 1;
};

struct MapGpu {
  enum State {
    kFree,
    kHeld,     // by its holders
    kInUse,    // by a job that is hidden, or has only just started; it may have holders too
    kDown,     // drained, or not held on a node that is down or drained
    kUnknown,  // some GPUs of the node are held, and Slurm does not tell which
    kLeaked,   // Slurm counts it as taken, and no job holds it
  };
  uint32_t index = 0;
  std::string type;  // empty if untyped or not known
  State state = kFree;
  std::vector<MapHolder> holders;
  std::string health = {};  // the action that a sick card needs; see gpuidx health
};

struct StateLook {
  const char* name;     // for programs
  const char* sign;     // on who's map
  const char* meaning;  // in the key of a map
  const char* color;    // on the page
};

const StateLook& look_of(MapGpu::State state);
inline std::string_view state_name(MapGpu::State state) { return look_of(state).name; }

struct MapNode {
  std::string cluster;
  std::string name;
  std::string state;         // sinfo's; empty unless slurmctld was asked
  Strings types;             // as configured, also where no index is known to be of one
  std::vector<MapGpu> gpus;  // by index, from 0 without gaps
  // Runs that hold some of its GPUs without known indices. `share` is then the number of GPUs,
  // or 0 if that is unknown too.
  std::vector<MapHolder> unplaced;
};

// Who holds each GPU at one moment.
struct HolderMap {
  Time time = 0;
  std::vector<Run> runs;
  std::vector<MapNode> nodes;  // by cluster and name
};

// The present.
HolderMap make_holder_map(const LiveCluster& live);

// Those that are or may be held by a job that slurmctld does not show.
std::set<Gpu> hidden_gpus(const LiveCluster& live);

// Which GPUs are leaked and how to free them; empty if none is.
std::string advice_on_leaks(const HolderMap& map);

using NodesByCluster = std::map<std::string, std::vector<LiveNode>>;

// A past moment, from the runs that were under way. `nodes` give the free GPUs.
HolderMap make_holder_map(Time time, std::vector<Run> runs, const NodesByCluster& nodes = {});

// Who held each GPU at the moment that is the query's window. A GPU is free only where no run that
// the answer lacks can have held it; a warning tells of those that are in doubt. `named` are GPUs
// that should be on the map even if no run ever held them.
HolderMap past_holders(RunQuery& query, const std::set<Gpu>& named);

// What `census` would write of the present, were nothing stored.
std::vector<Capacity> capacity_of(const LiveCluster& live);
std::vector<Holder> holders_of(const LiveCluster& live);

// The store's capacity records, of all clusters, and those of the present.
std::vector<Capacity> known_capacities(RunQuery& query);

}  // namespace gpuidx
