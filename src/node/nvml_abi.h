#pragma once

// The little of NVIDIA's management library that we call, so that building needs no CUDA.

#include <cstdint>

namespace gpuidx::node::nvml {

using Status = int;
constexpr Status kSuccess = 0;
constexpr Status kNotSupported = 3;
constexpr Status kLost = 15;

using Handle = void*;
using EventSet = void*;

constexpr unsigned kTextSize = 96;  // the longest of UUID, name, serial number and versions
constexpr uint64_t kXidEvents = 8;
// From release 570: a card that is unavailable, and a change of its recovery action.
constexpr uint64_t kAlertEvents = 0x4000 | 0x8000;
constexpr unsigned kMaxNvLinks = 36;
constexpr int kNvLinkCounters = 4;  // replays, recoveries, and two kinds of checksum errors

constexpr int kCoreClock = 1;
constexpr int kUncorrected = 1;
constexpr int kSinceDriverLoad = 0;

// Of the reasons for a low clock.
constexpr uint64_t kHardwareSlowdown = 0x8;
constexpr uint64_t kHeat = 0x20 | 0x40;
constexpr uint64_t kPowerBrake = 0x80;

enum FieldId : unsigned {
  kRetiredForSingleBits = 29,
  kRetiredForDoubleBits = 30,
  kRetirementPending = 31,
  kNvLinkBadPackets = 208,
  kNvLinkIntegrityErrors = 211,
  kNvLinkFailedRecoveries = 214,
  kRecoveryAction = 230,
};
enum RecoveryAction { kReset = 1, kReboot = 2, kDrainAndReset = 4 };

struct Field {
  unsigned id = 0, scope = 0;
  int64_t timestamp = 0, latency = 0;
  int type = 0;
  Status status = kNotSupported;
  union {
    unsigned narrow;
    uint64_t wide = 0;
  };

  // Types 2 to 4 have 64 bits.
  int64_t value() const { return type >= 2 && type <= 4 ? static_cast<int64_t>(wide) : narrow; }
};

struct SramErrors {
  unsigned version = sizeof(SramErrors) | 1U << 24;
  uint64_t counts[11] = {};
  unsigned is_over_limit = 0;
};

struct PciInfo {
  char short_address[16];
  unsigned domain, bus, device, device_id, subsystem_id;
  char address[32];
};

struct Utilization {
  unsigned gpu, memory;
};

struct Memory {
  uint64_t total, free, used;
};

// Here `used` leaves out what the driver reserves.
struct Memory2 {
  unsigned version = sizeof(Memory2) | 2U << 24;
  uint64_t total = 0, reserved = 0, free = 0, used = 0;
};

struct Process {
  unsigned pid;
  uint64_t memory;
  unsigned gpu_instance, compute_instance;
};

struct Event {
  Handle device;
  uint64_t type, data;
  unsigned gpu_instance, compute_instance;
};

}  // namespace gpuidx::node::nvml
