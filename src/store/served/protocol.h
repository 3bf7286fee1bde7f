#pragma once

#include <cstdio>
#include <memory>

#include "store/reader.h"

// Between a Reader and `gpuidx serve`, over a Unix socket. A question is a line of JSON. Each line
// of the answer, and the server's greeting, starts with one of the letters below.

namespace gpuidx::served {

constexpr char kGreeting = 'G';  // "all" or "own": whose jobs the caller may see
constexpr char kItem = 'I';      // a run or another record
constexpr char kWarning = 'W';
constexpr char kFailure = 'F';  // ends the answer, and says why
constexpr char kDone = 'D';

constexpr size_t kMaxQuestion = size_t{1} << 20;

// It names no file and no store. Its filter may be wider than the asker's.
struct Question {
  Kind kind = Kind::kRun;
  RunFilter runs;
  Detail detail = Detail::kBrief;
  RecordFilter records;
};

std::string to_json(const Question& question);
// Throws Error.
Question question_from_json(std::string_view line);

// Lines to and from a socket, which it closes.
class Connection {
 public:
  explicit Connection(int socket);

  // Nothing at the end of the stream. These throw Error, also for a line of over `longest` bytes.
  std::optional<std::string> receive(size_t longest);
  // The line is held back until a flush, or until many wait.
  void send(std::string_view line);
  void flush();

 private:
  std::unique_ptr<FILE, int (*)(FILE*)> stream_;
  std::string unsent_;
};

}  // namespace gpuidx::served
