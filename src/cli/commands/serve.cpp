#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/private_data.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cluster/live.h"
#include "query/private_view.h"
#include "record/run_json.h"
#include "store/served/protocol.h"

namespace gpuidx::cli {
namespace {

constexpr int kMaxQuestions = 1000;
constexpr off_t kConnectionsOfOneUser = 8;

// The store's own words may name a job or a file, so they go to the journal alone.
constexpr const char* kLeftOut = "some records cannot be read; an administrator can see why";
constexpr const char* kUnreadable =
    "the store cannot be read just now; an administrator can see why";

uint32_t caller() {
  ucred peer{};
  int domain = 0;
  socklen_t size = sizeof domain;
  socklen_t peer_size = sizeof peer;
  if (getsockopt(STDIN_FILENO, SOL_SOCKET, SO_DOMAIN, &domain, &size) != 0 || domain != AF_UNIX ||
      getsockopt(STDIN_FILENO, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0) {
    fail(
        "serve takes a Unix socket as its standard input; run systemctl enable --now "
        "gpuidx-serve.socket");
  }
  return peer.uid;
}

// A lock on one of the user's bytes, which ends with this process.
bool take_slot(const File& slots, uint32_t uid) {
  for (off_t slot = 0; slot < kConnectionsOfOneUser; ++slot) {
    struct flock byte {};
    byte.l_type = F_WRLCK;
    byte.l_start = off_t{uid} * kConnectionsOfOneUser + slot;
    byte.l_len = 1;
    if (fcntl(slots.descriptor(), F_SETLK, &byte) == 0) return true;
  }
  return false;
}

void say(served::Connection& connection, char letter, std::string_view text) {
  connection.send(letter + std::string(text));
}

void answer(const served::Question& question, Reader& view, served::Connection& connection) {
  if (question.kind == Kind::kRun) {
    view.runs(question.runs, question.detail,
              [&](const Run& run) { say(connection, served::kItem, run_facts_json(run)); });
  } else {
    view.records(question.kind, question.records, [&](const json::Value& record) {
      say(connection, served::kItem, json::serialize(record));
    });
  }
  say(connection, served::kDone, "");
}

void converse(const SiteConfig& site, uint32_t uid, served::Connection& connection) {
  if (!site.slurm) fail("there is no slurm.conf on this machine");
  Viewer viewer = plain_viewer(*site.slurm, uid);
  const auto own_up = [&](const char* told, const std::string& cause) {
    warn(cause);
    say(connection, served::kWarning, told);
  };
  try {
    add_rank(*site.slurm, viewer);
    if (!viewer.sees_all && hides(accounting_private_data(*site.slurm), "node"))
      viewer.sees_nodes = false;
  } catch (const Error& error) {
    viewer.sees_nodes = false;
    own_up(
        "slurmdbd does not say whether you are an operator or a coordinator, so you see only your "
        "own jobs",
        error.what());
  }
  const auto store =
      open_reader(site.store, [&](const std::string& cause) { own_up(kLeftOut, cause); });
  PrivateView view(*store, viewer, [&] {
    try {
      return ask_controller(*site.slurm).runs;
    } catch (const Error& error) {
      own_up("slurmctld does not answer, so what running jobs did is missing", error.what());
      return std::vector<Run>();
    }
  });
  say(connection, served::kGreeting, view.shows_everyone() ? "all" : "own");
  for (int asked = 0; asked < kMaxQuestions; ++asked) {
    connection.flush();
    served::Question question;
    try {
      const auto line = connection.receive(served::kMaxQuestion);
      if (!line) return;
      question = served::question_from_json(*line);
    } catch (const Error& error) {
      return say(connection, served::kFailure,
                 printable(fmt::format("that is no question: {}", error.what())));
    }
    answer(question, view, connection);
  }
  say(connection, served::kFailure, "too many questions; ask about less");
}

int run_serve(const Arguments& arguments) {
  const uint32_t uid = caller();
  alarm(arguments.whole_number("time-limit"));
  served::Connection connection(dup(STDIN_FILENO));
  try {
    const File slots(arguments.value("slots").value_or(""), O_WRONLY | O_CREAT | O_NOFOLLOW);
    SiteConfig site = read_site(arguments);
    site.store.socket.clear();
    if (take_slot(slots, uid)) {
      converse(site, uid, connection);
    } else {
      say(connection, served::kFailure, "you have too many questions open at once");
    }
  } catch (const Error& error) {
    warn(error.what());
    say(connection, served::kFailure, kUnreadable);
  }
  try {
    connection.flush();
  } catch (const Error&) {
    // A caller who has heard enough just hangs up.
  }
  return 0;
}

const Registration kServe({
    "serve",
    "let users ask about their own jobs where PrivateData closes the store",
    "",
    {{"serve", "started by gpuidx-serve.socket, for each connection"}},
    Options{{"time-limit", "", "SECONDS", "for one connection", "120", {1, kHour}},
            {"slots", "", "FILE", "counts each user's connections", "/run/gpuidx-serve/slots"}} +
        store_options(),
    run_serve,
    "It learns from the kernel who asks. Users see their own jobs, coordinators also those of "
    "their\n"
    "accounts, and operators all. The other commands find its socket by themselves.",
});

}  // namespace
}  // namespace gpuidx::cli
