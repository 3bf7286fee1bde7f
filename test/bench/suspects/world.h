#pragma once

// A simulated cluster with its faults and outages. Workloads decide what runs where, and how it
// would end on healthy cards; the world decides what becomes of it.

#include <functional>
#include <random>
#include <set>
#include <vector>

#include "record/run.h"

namespace gpuidx::simulation {

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  double between(double low, double high) {
    return low + (high - low) * (engine_() >> 11) * 0x1p-53;
  }
  double log_between(double low, double high) { return low * std::pow(high / low, between(0, 1)); }
  bool chance(double share) { return between(0, 1) < share; }
  int below(size_t count) { return engine_() % count; }
  double exponential(double mean) { return -mean * std::log(1 - between(0, 1)); }
  double normal() { return std::sqrt(exponential(2)) * std::cos(between(0, 2 * M_PI)); }
  template <typename Value>
  Value one_of(std::initializer_list<Value> values) {
    return values.begin()[below(values.size())];
  }

 private:
  std::mt19937_64 engine_;
};

enum class Scenario { kHealthy, kOutages, kOneUser, kHealthyWide, kCards, kNodes, kWideJobs };

struct Job {
  int user = 0;
  int experiment = 0;
  uint32_t array_id = 0;
  uint32_t task = 0;
  Time submit = 0;
  Time start = 0;
  Time length = 0;
  std::vector<int> cards;  // ascending
  const char* state = "COMPLETED";
  int exit_code = 0;
  Time planned = 0;   // its length, had it not failed
  int killed_by = 0;  // 1 + the number of a fault; 0 if it failed for another reason

  bool failed() const { return exit_code != 0; }
};

struct Fault {
  enum Manner { kAtOnce, kMidway, kByTheHour, kCrashes };
  int node = 0;
  int card = -1;  // within the cluster; -1 for the whole node
  Window window;
  Manner manner = kAtOnce;
  double strength = 0;        // the share of runs killed, or of hours that kill
  int exit_code = 0;          // 0 for the same as users' own failures
  std::vector<Time> crashes;  // of kCrashes
  int kills = 0;              // of runs that would have passed
  std::set<int> victims;
};

// May still change the run, and the job's length.
using RunSink = std::function<void(Run&, Job&)>;

class World {
 public:
  // A month of about `runs` runs on about `gpus` GPUs. All else is drawn from the seed.
  World(uint64_t seed, Scenario scenario, int runs, int gpus, RunSink sink);

  // Makes the job fail for reasons of its own.
  void spoil(Job& job);
  // Applies faults and outages to a job that has its cards, and records it.
  void play(Job& job);
  void record(Job& job);

  bool is_wide() const {
    return scenario == Scenario::kWideJobs || scenario == Scenario::kHealthyWide;
  }
  int gpus() const { return nodes * per_node; }
  int pool_of(int node) const { return node * pools / nodes; }
  static std::string node_name(int node) { return "n" + std::to_string(node + 1); }

  static constexpr Time kStart = 1772323200;
  static constexpr Time kLength = 30 * kDay;

  Dice dice;
  Scenario scenario;
  int runs;
  int per_node;
  int nodes;
  int pools;
  int users;
  std::vector<Fault> faults;
  bool gives_whole_nodes = false;

 private:
  struct Outage {
    Window window;
    std::vector<bool> nodes;
    double strength;
    bool kills_running;
    bool is_node_failure;
  };

  // One user whose jobs fail on one card for reasons of their own.
  struct Quirk {
    int user;
    int card;
    Window window;
  };

  void plant_fault(bool whole_node);
  void plant_outage();
  int usual_exit_code(int user);
  void strike(const Outage& outage, Job& job);
  void strike(Fault& fault, Job& job);

  RunSink sink_;
  std::vector<Outage> outages_;
  std::vector<Quirk> quirks_;
  std::vector<double> pool_failures_;
  double early_failures_;
  double stray_node_failures_;
  int naming_;
  bool has_arrays_;
  bool has_exit_codes_;
  bool has_submit_times_;
  uint32_t next_jobid_ = 1000000;
};

// Users submit arrays, resubmit what failed, and wait for a scheduler that hands out free cards.
void run_queue_workload(World& world);

// No scheduler: each user drifts between good and bad days, and lands on cards by habit and lot.
void run_habit_workload(World& world);

}  // namespace gpuidx::simulation
