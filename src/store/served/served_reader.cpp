#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>

#include "base/error.h"
#include "record/run_json.h"
#include "store/backends.h"
#include "store/reader.h"
#include "store/served/protocol.h"

namespace gpuidx::served {
namespace {

constexpr size_t kMaxAnswerLine = size_t{128} << 20;

class ServedReader : public Reader {
 public:
  ServedReader(std::string path, WarningSink warn)
      : path_(std::move(path)), warn_(std::move(warn)) {}

  void runs(const RunFilter& filter, Detail detail, const RunVisitor& visit) override {
    ask({Kind::kRun, filter, detail, {}}, [&](const json::Value& record) {
      const Run run =
          detail == Detail::kWhole ? run_from_json(record) : brief_run_from_json(record);
      if (filter.matches(run)) visit(run);
    });
  }

  void records(Kind kind, const RecordFilter& filter, const RecordVisitor& visit) override {
    ask({kind, {}, Detail::kBrief, filter}, [&](const json::Value& record) {
      if (matches(filter, record)) visit(record);
    });
  }

  bool shows_everyone() override {
    if (!shows_everyone_) idle_ = connect();
    return shows_everyone_.value_or(false);
  }

 private:
  std::unique_ptr<Connection> connect() {
    sockaddr_un address{AF_UNIX, {}};
    path_.copy(address.sun_path, sizeof address.sun_path - 1);
    const int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    auto connection = std::make_unique<Connection>(descriptor);
    if (::connect(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
      if (errno == ENOENT) {
        fail(
            "jobs are private here, so users ask through gpuidx serve, which does not run on this "
            "machine; an administrator starts it with: systemctl enable --now gpuidx-serve.socket");
      }
      fail_errno("reach gpuidx serve at", path_);
    }
    shows_everyone_ = next_line(*connection).substr(1) == "all";
    return connection;
  }

  // The next that is neither a warning nor a failure.
  std::string next_line(Connection& connection) const {
    while (true) {
      std::string line = connection.receive(kMaxAnswerLine).value_or("");
      if (line.empty()) fail("gpuidx serve is busy, or ran out of time; ask again, or about less");
      if (line[0] == kFailure) fail("gpuidx serve: {}", line.substr(1));
      if (line[0] != kWarning) return line;
      warn_(line.substr(1));
    }
  }

  // The connection is taken out while in use, since a visitor may throw or ask in its turn.
  void ask(const Question& question, const RecordVisitor& take) {
    std::unique_ptr<Connection> connection = idle_ ? std::move(idle_) : connect();
    connection->send(to_json(question));
    connection->flush();
    for (std::string line; (line = next_line(*connection))[0] == kItem;)
      take(json::parse(std::string_view(line).substr(1)));
    idle_ = std::move(connection);
  }

  std::string path_;
  WarningSink warn_;
  std::unique_ptr<Connection> idle_;
  std::optional<bool> shows_everyone_;
};

}  // namespace

std::unique_ptr<Reader> open_reader(const std::string& socket, WarningSink warn) {
  return std::make_unique<ServedReader>(socket, std::move(warn));
}

}  // namespace gpuidx::served
