#include "spool/segment.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

namespace gpuidx::spool {
namespace {

// The 1 is the format's version.
constexpr std::string_view kSegmentSuffix = ".spool1";
constexpr const char* kPositionSuffix = ".done";

// Equal for two processes only if one can look up the other's pid.
std::string process_space() {
  struct stat pids {};
  const auto boot = read_file("/proc/sys/kernel/random/boot_id");
  const bool is_known = boot && stat("/proc/self/ns/pid", &pids) == 0;
  return fmt::format(
      "{:016x}", stable_hash(is_known ? fmt::format("{}{}", *boot, pids.st_ino) : unique_name()));
}

const std::string& own_process_space() {
  static const auto* const kSpace = new std::string(process_space());  // outlives exit()
  return *kSpace;
}

// Drops the bytes up to the end of their first whole frame, and gives that.
std::optional<Frame> take_frame(std::string_view& bytes) {
  while (const std::optional<Piece> piece = next_piece(bytes, true)) {
    bytes.remove_prefix(piece->size);
    if (piece->frame) return piece->frame;
  }
  return std::nullopt;
}

// Without its payload.
std::optional<Frame> first_frame(const File& segment, uint64_t offset) {
  for (size_t size = 4096; size <= 4 * kMaxPayload; size *= 4) {
    const std::string bytes = segment.read_at(offset, size);
    std::string_view rest = bytes;
    if (const std::optional<Frame> frame = take_frame(rest))
      return Frame{frame->number, frame->time, {}};
    if (bytes.size() < size) break;
  }
  return std::nullopt;
}

}  // namespace

std::string new_segment_name() {
  return fmt::format("{}-{}-{}{}", unique_name(), own_process_space(), getpid(), kSegmentSuffix);
}

Strings list_segments(const std::string& queue) {
  Strings names = list_directory(queue);
  drop_if(names, [](const std::string& name) { return !ends_with(name, kSegmentSuffix); });
  return names;
}

Author author_of(const std::string& segment_name) {
  const auto parts = split(std::string_view(segment_name).substr(0, segment_name.rfind('.')), '-');
  const auto pid = parts.size() == 4 ? to_uint32(parts[3]) : std::nullopt;
  if (!pid || parts[2] != own_process_space()) return Author::kElsewhere;
  return kill(static_cast<pid_t>(*pid), 0) != 0 && errno == ESRCH ? Author::kDead : Author::kHere;
}

Position load_position(const std::string& segment_path) {
  const std::string saved = read_file(segment_path + kPositionSuffix).value_or("");
  std::string_view rest = saved;
  const std::optional<Frame> frame = take_frame(rest);
  const auto offset = frame ? to_integer(frame->payload) : std::nullopt;
  return offset >= 0 ? Position{static_cast<uint64_t>(*offset), frame->number} : Position{};
}

void save_position(const std::string& segment_path, const Position& position) {
  std::vector<char> buffer;
  const std::string_view bytes =
      encode({position.number, now(), std::to_string(position.offset)}, buffer);
  replace_file(segment_path + kPositionSuffix, bytes);
}

void remove_position(const std::string& segment_path) {
  remove_file(segment_path + kPositionSuffix);
}

Tail read_tail(const File& segment) {
  const uint64_t size = segment.size();
  std::optional<Tail> tail;
  for (uint64_t length = 2048; !tail && length <= 8 * kMaxPayload; length *= 4) {
    const std::string bytes = segment.read_at(size - std::min(size, length), length);
    std::string_view rest = bytes;
    while (const std::optional<Frame> frame = take_frame(rest)) {
      tail = Tail{frame->number + (frame->is_seal() ? 0 : 1), frame->is_seal()};
    }
    if (length >= size) break;
  }
  return tail.value_or(Tail{});
}

Backlog measure_backlog(const std::string& queue, Backlog backlog) {
  for (const std::string& name : list_segments(queue)) {
    // In this order, a segment that is removed meanwhile is not taken for an undelivered one.
    const Position position = load_position(queue + "/" + name);
    const std::optional<File> segment = File::open_if_exists(queue + "/" + name);
    if (!segment || segment->size() <= position.offset) continue;
    const uint64_t written = read_tail(*segment).records;
    const std::optional<Frame> frame = first_frame(*segment, position.offset);
    if (!frame || frame->number != position.number) backlog.has_damage = true;
    if (written <= position.number) continue;
    const Time first = frame ? frame->time : now();
    backlog.oldest = backlog.records == 0 ? first : std::min(backlog.oldest, first);
    backlog.records += static_cast<int64_t>(written - position.number);
  }
  return backlog;
}

}  // namespace gpuidx::spool
