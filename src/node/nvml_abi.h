#pragma once

// The little of NVIDIA's management library that we call, so that building needs no CUDA.

#include <cstdint>

namespace gpuidx::node::nvml {

using Status = int;
constexpr Status kSuccess = 0;
constexpr Status kNotSupported = 3;

using Handle = void*;
using EventSet = void*;

constexpr unsigned kUuidSize = 96;
constexpr uint64_t kXidEvents = 8;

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
