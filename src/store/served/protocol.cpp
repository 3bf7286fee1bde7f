#include "store/served/protocol.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"

namespace gpuidx::served {
namespace {

// Longer lists are left to the asker to apply.
constexpr size_t kMaxListBytes = kMaxQuestion / 16;
constexpr size_t kSendAt = 64 << 10;

constexpr std::pair<const char*, NameSet RunFilter::*> kRunLists[] = {
    {"users", &RunFilter::users},
    {"accounts", &RunFilter::accounts},
    {"states", &RunFilter::states},
    {"run_ids", &RunFilter::run_ids}};

void add_list(json::Builder& out, const char* key, const NameSet& names) {
  const std::string list =
      json::Builder().texts(json::Builder::kItem, {names.begin(), names.end()}).finish();
  if (list.size() <= kMaxListBytes) out.raw(key, list);
}

NameSet list_in(const json::Value& question, const char* key) {
  const Strings names = json::texts(question, key);
  return {names.begin(), names.end()};
}

}  // namespace

std::string to_json(const Question& question) {
  const bool is_of_runs = question.kind == Kind::kRun;
  const Window window = is_of_runs ? question.runs.window : question.records.window;
  json::Builder out;
  out.object()
      .text("kind", kind_name(question.kind))
      .integer("from", window.from)
      .integer("to", window.to);
  out.boolean("whole", question.detail == Detail::kWhole).text("having", question.records.having);
  add_list(out, "clusters", is_of_runs ? question.runs.clusters : question.records.clusters);
  add_list(out, "nodes", is_of_runs ? question.runs.nodes : question.records.nodes);
  add_list(out, "keys", question.records.keys);
  out.integer("starts_from", question.records.starts_from);
  for (const auto& [key, member] : kRunLists) add_list(out, key, question.runs.*member);
  NameSet jobs;
  for (const JobSelector& job : question.runs.jobs) jobs.insert(std::to_string(job.id));
  for (const uint32_t id : question.records.jobids) jobs.insert(std::to_string(id));
  add_list(out, "jobs", jobs);
  return out.finish();
}

Question question_from_json(std::string_view line) {
  const json::Document value = json::parse(line);
  Question question;
  const std::string kind = json::text(value, "kind");
  if (kind != kind_name(Kind::kRun)) question.kind = parse_kind(kind);
  if (json::boolean(value, "whole") == true) question.detail = Detail::kWhole;
  const auto time = [&](const char* key) {
    return std::clamp<Time>(json::integer(value, key).value_or(0), 0, kEndOfTime);
  };
  RunFilter& runs = question.runs;
  runs.window = {time("from"), time("to")};
  runs.clusters = list_in(value, "clusters");
  runs.nodes = list_in(value, "nodes");
  for (const auto& [key, member] : kRunLists) runs.*member = list_in(value, key);
  question.records = {runs.window,
                      runs.clusters,
                      runs.nodes,
                      {},
                      json::text(value, "having"),
                      list_in(value, "keys"),
                      time("starts_from")};
  for (const std::string& job : list_in(value, "jobs")) {
    const auto id = to_uint32(job);
    if (!id) fail("'{:.40}' is no job id", job);
    runs.jobs.push_back({*id, {}, std::nullopt});
    question.records.jobids.insert(*id);
  }
  return question;
}

Connection::Connection(int socket) : stream_(fdopen(socket, "r"), fclose) {
  if (!stream_) fail_errno("open", "a socket");
}

std::optional<std::string> Connection::receive(size_t longest) {
  std::string line;
  for (int byte = 0; (byte = getc_unlocked(stream_.get())) != EOF;
       line += static_cast<char>(byte)) {
    if (byte == '\n') return line;
    if (line.size() == longest) fail("a line is longer than {} bytes", longest);
  }
  return std::nullopt;
}

void Connection::send(std::string_view line) {
  unsent_.append(line) += '\n';
  if (unsent_.size() >= kSendAt) flush();
}

void Connection::flush() {
  const std::string bytes = std::exchange(unsent_, {});
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t sent =
        TEMP_FAILURE_RETRY(::send(fileno(stream_.get()), rest.data(), rest.size(), MSG_NOSIGNAL));
    if (sent < 0) fail_errno("write to", "the socket of gpuidx serve");
    rest.remove_prefix(sent);
  }
}

}  // namespace gpuidx::served
