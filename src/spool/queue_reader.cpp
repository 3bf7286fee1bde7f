#include "spool/queue_reader.h"

#include <sys/stat.h>

#include "base/error.h"

namespace gpuidx::spool {

QueueReader::QueueReader(std::string queue, DamageSink on_damage, const Environment& environment)
    : queue_(std::move(queue)), on_damage_(std::move(on_damage)), environment_(environment) {}

std::optional<Batch> QueueReader::take(size_t bytes) {
  const Strings names = list_segments(queue_);
  for (auto known = watches_.begin(); known != watches_.end();) {
    const bool exists = std::binary_search(names.begin(), names.end(), known->first);
    // Another reader removed it, and our last commit may have left its position behind.
    if (!exists) remove_position(queue_ + "/" + known->first);
    known = exists ? std::next(known) : watches_.erase(known);
  }
  // One unreadable segment must not hold back the others.
  std::string failure;
  for (const std::string& name : names) {
    try {
      if (std::optional<Batch> batch = take_from(name, bytes)) return batch;
    } catch (const Error& error) {
      failure = error.what();
    }
  }
  if (!failure.empty()) throw Error(failure);
  return std::nullopt;
}

void QueueReader::commit(const Batch& batch) {
  watches_[batch.segment].position = batch.end;
  settle_position(batch.segment);
}

// The further of ours and the saved one. A slower reader may have saved over ours, and then left.
Position QueueReader::settle_position(const std::string& name) {
  Position& own = watches_[name].position;
  const Position saved = load_position(queue_ + "/" + name);
  if (saved.offset >= own.offset) return own = saved;
  try {
    save_position(queue_ + "/" + name, own);
  } catch (const Error&) {
    return own;  // a full disk is emptied only by going on
  }
  return own;
}

bool QueueReader::is_finished(const std::string& name, const File& segment) {
  if (author_of(name) == Author::kDead || read_tail(segment).sealed) return true;
  const struct stat status = segment.status();
  const std::string state = fmt::format("{} {}", status.st_size, status.st_mtime);
  Watch& known = watches_[name];
  const auto current = environment_.steady_now();
  if (std::exchange(known.last_state, state) != state) known.unchanged_since = current;
  return current - known.unchanged_since >= std::chrono::seconds(kAbandoned);
}

std::optional<Batch> QueueReader::take_from(const std::string& name, size_t bytes) {
  const std::optional<File> segment = File::open_if_exists(queue_ + "/" + name);
  if (!segment) return std::nullopt;
  // Asked before reading, so that nothing can be appended between the read and the removal.
  const bool finished = is_finished(name, *segment);
  // Over NFS, another host's latest writes can show as a hole for a while.
  const bool skips_damage = finished || author_of(name) != Author::kElsewhere;
  const uint64_t size = segment->size();
  const Position start = settle_position(name);

  Batch batch{name, start, {}};
  for (size_t length = bytes; batch.records.empty() && batch.end.offset < size;) {
    const uint64_t offset = batch.end.offset;
    const std::string chunk = segment->read_at(offset, std::min<uint64_t>(length, size - offset));
    const bool is_last = length >= size - offset;
    const bool is_overlong = length > 2 * kMaxPayload;
    scan(chunk, is_last ? finished : is_overlong, skips_damage, batch);
    if (batch.end.offset != offset) continue;
    if (is_last || is_overlong) break;
    length *= 2;
  }
  if (!batch.records.empty()) return batch;

  if (finished) {
    const bool is_torn = batch.end.offset > start.offset && !read_tail(*segment).sealed;
    if (is_torn) on_damage_(name + "-end", count_torn(segment->read_at(start.offset, bytes)));
    remove_file(segment->path());
    remove_position(segment->path());
  }
  return std::nullopt;
}

void QueueReader::scan(std::string_view bytes, bool at_end, bool skips_damage, Batch& batch) {
  while (const std::optional<Piece> piece = next_piece(bytes, at_end)) {
    // Damage begins a batch and never ends one, so that what it cost is still to be counted.
    if (!piece->frame && (!skips_damage || !batch.records.empty())) return;
    bytes.remove_prefix(piece->size);
    batch.end.offset += piece->size;
    if (!piece->frame) continue;
    const Frame& frame = *piece->frame;
    if (frame.number > batch.end.number) {
      on_damage_(fmt::format("{}-{}", batch.segment, batch.end.number),
                 frame.number - batch.end.number);
    }
    batch.end.number = frame.number + 1;
    if (!frame.is_seal()) batch.records.push_back({frame.time, std::string(frame.payload)});
  }
}

}  // namespace gpuidx::spool
