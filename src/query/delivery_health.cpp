#include "query/delivery_health.h"

#include <fmt/core.h>

#include <functional>

#include "base/host_list.h"
#include "base/local_time.h"
#include "base/prometheus.h"

namespace gpuidx {
namespace {

// A loss cannot be mended, so it stops raising the level, though it stays counted.
constexpr Time kLossIsNewsFor = kDay;

Time oldest_age(const DeliveryStatus& sender, Time current) {
  return sender.backlog > 0 ? std::max<Time>(0, current - sender.oldest_waiting) : 0;
}

std::string room_text(const DiskRoom& space) {
  const double mebibytes = static_cast<double>(space.room) / (1 << 20);
  if (mebibytes < 1024) return fmt::format("{:.1f} MiB", mebibytes);
  return fmt::format("{:.1f} GiB", mebibytes / 1024);
}

std::string writers_text(const std::string& version, const Writers& writers) {
  Strings names;
  if (writers.has_plugin) names.emplace_back("the plugin");
  if (writers.has_census) names.emplace_back("the census");
  if (!writers.collectors.empty())
    names.push_back("gpuidx-node on " + fold_hosts(writers.collectors));
  return (version.empty() ? "before 2.0.0" : version) + ": " + join(names, ", ");
}

void judge_room(Health& health, const DiskRoom& space, const char* place, const char* effect,
                const char* remedy) {
  if (supply_of(space) == Supply::kGone) {
    health.add_problem(Level::kCritical,
                       fmt::format("{} is full, so {}: {}", place, effect, remedy));
  } else if (supply_of(space) == Supply::kLow) {
    health.add_problem(Level::kWarning, fmt::format("{} has room for only {} more: {}", place,
                                                    room_text(space), remedy));
  }
}

}  // namespace

std::string level_name(Level level) {
  constexpr const char* kNames[] = {"ok", "warning", "critical", "unknown"};
  return kNames[static_cast<int>(level)];
}

void Health::add_problem(Level problem_level, std::string problem) {
  if (level != Level::kCritical && (problem_level == Level::kCritical || problem_level > level)) {
    level = problem_level;
  }
  problems.push_back(std::move(problem));
}

void add_writers(Health& health, Reader& store, Time current) {
  health.writers[health.sender.version].has_plugin = true;
  const RecordFilter own{{}, {health.sender.cluster}};
  const Time lately = current - kDay;
  store.records(Kind::kCollector, own, [&](const json::Value& record) {
    if (json::time(record, "@seen") < lately) return;
    health.writers[json::text(record, "gpuidx_version")].collectors.push_back(
        json::text(record, "node"));
  });
  std::pair<Time, std::string> last_census;  // each series of them has a record
  store.records(Kind::kCensus, own, [&](const json::Value& record) {
    last_census =
        std::max(last_census, {json::time(record, "@seen"), json::text(record, "gpuidx_version")});
  });
  if (last_census.first >= lately) health.writers[last_census.second].has_census = true;
}

void judge(Health& health, const AgeLimits& limits, Time current) {
  const DeliveryStatus& sender = health.sender;
  if (current - sender.seen > kStatusMaxAge) {
    health.add_problem(Level::kCritical,
                       "the sender has not reported since " + format_local_time(sender.seen));
  }
  if (sender.dropped > 0 && current - sender.last_dropped < kLossIsNewsFor) {
    health.add_problem(
        Level::kCritical,
        fmt::format("{} record(s) were lost; gpuidx verify names them", sender.dropped));
  }
  if (const Time age = oldest_age(sender, current);
      sender.backlog > 0 && age >= std::min(limits.warning, limits.critical)) {
    health.add_problem(age >= limits.critical ? Level::kCritical : Level::kWarning,
                       "the oldest record has waited " + format_duration(age));
  }
  judge_room(health, sender.store_room, "the store", "new records wait in the spool",
             "run gpuidx prune, or free space on its file system");
  judge_room(health, sender.spool_room, "the spool's disk", "new records are lost",
             "free space under StateSaveLocation");
  if (!sender.privacy_error.empty()) {
    health.add_problem(Level::kWarning,
                       "who may read the store is not settled: " + sender.privacy_error);
  }
  if (sender.failing) health.add_problem(Level::kWarning, "sending fails: " + sender.last_error);
  if (!sender.forward_error.empty()) {
    health.add_problem(Level::kWarning, sender.forward + " misses jobs: " + sender.forward_error);
  }
  if (sender.set_aside > 0) {
    health.add_problem(Level::kWarning, fmt::format("{} record(s) are set aside; see --set-aside",
                                                    sender.set_aside));
  }
  if (sender.gpu_dropped > 0) {
    health.add_problem(Level::kWarning,
                       fmt::format("{} run(s) lack GPU documents; run gpuidx setup --rebuild",
                                   sender.gpu_dropped));
  }
}

std::string health_to_text(const Health& health, Time current) {
  const DeliveryStatus& sender = health.sender;
  std::string text =
      fmt::format("{}{}\n", upper(level_name(health.level)),
                  printable((sender.cluster.empty() ? "" : " " + sender.cluster) +
                            (health.problems.empty() ? "" : ": ") + join(health.problems, "; ")));
  if (!health.has_status) return text;
  const auto add = [&](const char* label, const std::string& value) {
    text += fmt::format("  {:<19}{}\n", label, printable(value));
  };
  add("Backlog", sender.backlog == 0 ? "0"
                                     : fmt::format("{}, the oldest for {}", sender.backlog,
                                                   format_duration(oldest_age(sender, current))));
  add("Set aside", std::to_string(sender.set_aside));
  add("Lost", sender.dropped == 0 ? "0"
                                  : fmt::format("{}, last at {}", sender.dropped,
                                                format_local_time(sender.last_dropped)));
  add("GPU documents",
      sender.gpu_documents_complete()
          ? "complete"
          : fmt::format("{} run(s) waiting, {} left out", sender.gpu_backlog, sender.gpu_dropped));
  add("Last error", sender.last_error.empty()
                        ? "none"
                        : format_local_time(sender.last_error_time) + " " + sender.last_error);
  if (!sender.forward.empty()) add("Forwards to", sender.forward);
  if (sender.store_room.disk != 0) add("Room in the store", room_text(sender.store_room));
  if (!sender.uncounted_gres.empty()) add("Not taken for GPUs", join(sender.uncounted_gres, ", "));
  for (const auto& [version, writers] : health.writers) {
    add(health.writers.size() > 1 ? "Mixed versions" : "Version", writers_text(version, writers));
  }
  add("Recording since", format_local_time(sender.recording_since));
  for (const Window& pause : sender.not_recording) {
    add("Not recording", format_local_time(pause.from) + " to " + format_local_time(pause.to));
  }
  add("Delivered through", format_local_time(sender.delivered_through));
  add("Sender seen", format_local_time(sender.seen) +
                         (health.from_spool ? " (read from the spool)" : " (read from the store)"));
  return text;
}

std::string health_to_json(const Health& health, Time current) {
  json::Builder out;
  out.object().text_if("cluster", health.sender.cluster).text("status", level_name(health.level));
  out.texts("problems", health.problems);
  if (health.has_status) {
    out.text("read_from", health.from_spool ? "spool" : "store");
    out.integer("oldest_age_seconds", oldest_age(health.sender, current));
    add_delivery_status_fields(out, health.sender);
    out.array("writers");
    for (const auto& [version, writers] : health.writers) {
      out.object().text_if("version", version).boolean("plugin", writers.has_plugin);
      out.boolean("census", writers.has_census).texts("collectors", writers.collectors).end();
    }
  }
  return out.finish();
}

std::string health_to_prometheus(const std::vector<Health>& clusters, Time current) {
  Gauges out;
  out.begin("status", "0 ok, 1 warning, 2 critical, 3 unknown");
  for (const Health& health : clusters)
    out.add({{"cluster", health.sender.cluster}}, static_cast<int>(health.level));
  const auto add = [&](const char* name, const char* help, auto value) {
    out.begin(name, help);
    for (const Health& health : clusters) {
      if (!health.has_status) continue;
      out.add({{"cluster", health.sender.cluster}}, std::invoke(value, health.sender));
    }
  };
  using Status = DeliveryStatus;
  add("backlog_records", "Records waiting in the spool", &Status::backlog);
  add("oldest_record_age_seconds", "Age of the oldest waiting record",
      [&](const Status& sender) { return oldest_age(sender, current); });
  add("set_aside_records", "Records that the store rejected", &Status::set_aside);
  add("dropped_records", "Records lost to damage or lack of room", &Status::dropped);
  add("gpu_backlog_runs", "Runs whose GPU documents wait", &Status::gpu_backlog);
  add("gpu_dropped_runs", "Runs whose GPU documents need a rebuild", &Status::gpu_dropped);
  add("mark_age_seconds", "Time since the sender last reported",
      [&](const Status& sender) { return std::max<Time>(0, current - sender.seen); });
  return out.text();
}

}  // namespace gpuidx
