#include "node/kernel_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>

#include "node/best_effort.h"

namespace gpuidx::node {
namespace {

// A program's messages get a facility, and so a higher number.
constexpr unsigned kKernelPriorities = 8;
constexpr size_t kLongestRecord = 8192;
// A log that is flooded must not hold up the round.
constexpr int kMostRecordsAtOnce = 100000;
constexpr Time kSourcesApart = 10;

}  // namespace

// PRIORITY,SEQUENCE,MICROSECONDS,FLAGS;NVRM: Xid (PCI:0000:3b:00): 31, pid=7194, name=python3, TEXT
std::optional<LoggedXid> parse_kernel_record(std::string_view record, Time clock_start) {
  constexpr std::string_view kOpening = "NVRM: Xid (";
  const size_t semicolon = std::min(record.size(), record.find(';'));
  const auto heading = split(record.substr(0, semicolon), ',');
  std::string_view text = record.substr(std::min(record.size(), semicolon + 1));
  if (heading.size() < 3 ||
      to_uint32(heading[0]).value_or(kKernelPriorities) >= kKernelPriorities ||
      !starts_with(text, kOpening))
    return std::nullopt;
  text.remove_prefix(kOpening.size());
  if (starts_with(text, "PCI:")) text.remove_prefix(4);
  const size_t closing = text.find("): ");
  if (closing == text.npos || closing + 3 == text.size()) return std::nullopt;
  const auto words = split(text.substr(closing + 3), ',');
  const uint32_t xid = to_uint32(words[0]).value_or(0);
  const int64_t microseconds = to_integer(heading[2]).value_or(-1);
  if (xid == 0 || microseconds < 0) return std::nullopt;

  LoggedXid logged{lower(text.substr(0, text.find_first_of(" )"))) + ".0", xid,
                   clock_start + microseconds / 1000000};
  size_t first_of_driver = 1;
  if (words.size() > 1 && starts_with(words[1], " pid=")) {
    logged.pid = to_uint32(words[1].substr(5));
    first_of_driver = words.size() - 1;  // a thread's name follows, which its user chooses
  }
  if (xid < 144 || xid > 150 || first_of_driver >= words.size()) return logged;
  const auto details = split(words[first_of_driver], ' ');
  if (contains(details, "Nonfatal")) logged.detail = "not fatal";
  if (contains(details, "Fatal")) logged.detail = "fatal";
  return logged;
}

KernelLog::KernelLog(const std::string& path) {
  try {
    file_.emplace(path, O_RDONLY | O_NONBLOCK);
  } catch (const Error& error) {
    log(fmt::format("the Xids that only the kernel's log has will be missed: {}", error.what()));
  }
}

std::vector<LoggedXid> KernelLog::take() {
  using namespace std::chrono;
  const auto clock_start =
      system_clock::now().time_since_epoch() - steady_clock::now().time_since_epoch();
  std::vector<LoggedXid> found;
  char buffer[kLongestRecord];
  for (int count = 0; file_ && count < kMostRecordsAtOnce; ++count) {
    const ssize_t size = read(file_->descriptor(), buffer, sizeof buffer);
    if (size < 0 && errno == EPIPE) continue;  // some were overwritten
    if (size <= 0) break;
    unread_.append(buffer, size);
    const size_t whole = unread_.rfind('\n') + 1;
    for (const std::string_view line : split(std::string_view(unread_).substr(0, whole), '\n')) {
      if (auto xid = parse_kernel_record(line, round<seconds>(clock_start).count()))
        found.push_back(std::move(*xid));
    }
    unread_.erase(0, unread_.size() > 2 * kLongestRecord ? unread_.size() : whole);
  }
  return found;
}

std::vector<uint32_t> XidMerger::merge(const std::vector<uint32_t>& from_nvml,
                                       const std::vector<LoggedXid>& logged, Time time) {
  for (auto each = bursts_.begin(); each != bursts_.end();)
    each =
        std::abs(time - each->second.last) > kSourcesApart ? bursts_.erase(each) : std::next(each);
  std::vector<uint32_t> fresh;
  const auto count = [&](uint32_t xid, size_t Burst::*source) {
    Burst& burst = bursts_[xid];
    burst.last = time;
    if (++(burst.*source) <= burst.passed) return;
    ++burst.passed;
    fresh.push_back(xid);
  };
  for (const uint32_t xid : from_nvml) count(xid, &Burst::from_nvml);
  for (const LoggedXid& each : logged) count(each.xid, &Burst::logged);
  return fresh;
}

}  // namespace gpuidx::node
