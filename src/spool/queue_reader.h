#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "spool/segment.h"

namespace gpuidx::spool {

struct Spooled {
  Time time = 0;
  std::string payload;
};

// Records that follow each other in one segment.
struct Batch {
  std::string segment;
  Position end;
  std::vector<Spooled> records;
};

// Takes records off a queue, from every process's segments. Two readers may run at once: they then
// deliver some records twice, and lose none.
class QueueReader {
 public:
  // Told of records lost to damage. The same place may be reported again.
  using DamageSink = std::function<void(const std::string& place, uint64_t records)>;

  QueueReader(std::string queue, DamageSink on_damage,
              const Environment& environment = Environment::real());

  // The oldest records not yet committed, about `bytes` of them; nothing if there are none. It
  // removes the segments that it finds finished and delivered.
  std::optional<Batch> take(size_t bytes);

  void commit(const Batch& batch);

 private:
  struct Watch {
    Position position;
    std::string last_state;
    Environment::Instant unchanged_since;
  };

  Position settle_position(const std::string& name);
  bool is_finished(const std::string& name, const File& segment);
  std::optional<Batch> take_from(const std::string& name, size_t bytes);
  void scan(std::string_view bytes, bool at_end, bool skips_damage, Batch& batch);

  std::string queue_;
  DamageSink on_damage_;
  const Environment& environment_;
  std::map<std::string, Watch> watches_;
};

}  // namespace gpuidx::spool
