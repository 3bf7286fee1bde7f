#include "support/proxy.h"

#include <httplib.h>
#include <thread>

#include "base/error.h"
#include "support/cluster.h"

namespace gpuidx::test {

struct Proxy::State {
  Sandbox sandbox;  // holds the port while the proxy is down
  int port = std::stoi(sandbox.act("port"));
  std::unique_ptr<httplib::Server> server;
  std::thread listener;
  std::mutex mutex;
  std::condition_variable rule_changed;
  Rule rule = forward;
  int generation = 0;
  std::atomic<int> requests{0};

  void serve(const httplib::Request& request, httplib::Response& response) {
    std::unique_lock lock(mutex);
    const Rule current = rule;
    ++requests;
    lock.unlock();
    const Answer answer = current({request.method, request.target, request.body});
    response.status = answer.status;
    if (answer.status / 100 == 3) response.set_header("Location", "/login");
    if (answer.is_cut_off) {
      response.set_content_provider(answer.body.size(), "application/json",
                                    [](size_t, size_t, httplib::DataSink&) { return false; });
    } else {
      response.set_content(answer.body, answer.body[0] == '<' ? "text/html" : "application/json");
    }
  }
};

Proxy::Proxy() : state_(std::make_unique<State>()) { up(); }

Proxy::~Proxy() { down(); }

std::string Proxy::url_for(const std::string& index_url) const {
  return fmt::format("http://127.0.0.1:{}{}", state_->port,
                     index_url.substr(opensearch_url().size()));
}

void Proxy::set_rule(Rule rule) {
  const std::lock_guard lock(state_->mutex);
  state_->rule = std::move(rule);
  state_->requests = 0;
  ++state_->generation;
  state_->rule_changed.notify_all();
}

void Proxy::hang() {
  set_rule([this](const Request&) { return never_answer(); });
}

Answer Proxy::never_answer() const {
  std::unique_lock lock(state_->mutex);
  const int generation = state_->generation;
  // Bounded, for a request that arrived just as the rule changed.
  state_->rule_changed.wait_for(lock, std::chrono::seconds(60),
                                [&] { return state_->generation != generation; });
  return {504, "gone", true};
}

void Proxy::down() {
  if (!state_->server) return;
  heal();
  state_->server->stop();
  state_->listener.join();
  state_->server.reset();
}

void Proxy::up() {
  state_->server = std::make_unique<httplib::Server>();
  httplib::Server& server = *state_->server;
  const auto handler = [this](const httplib::Request& request, httplib::Response& response) {
    state_->serve(request, response);
  };
  server.Get(".*", handler).Post(".*", handler).Put(".*", handler).Delete(".*", handler);
  server.new_task_queue = [] { return new httplib::ThreadPool(32); };
  server.set_keep_alive_timeout(1).set_tcp_nodelay(true);
  server.set_socket_options([](int socket) {
    // httplib's own option does not bind beside the closed connections of the port's last server.
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    httplib::default_socket_options(socket);
    // Not inherited by the daemons that a test starts, which would keep the port open.
    fcntl(socket, F_SETFD, FD_CLOEXEC);
  });
  if (!server.bind_to_port("127.0.0.1", state_->port))
    fail_errno("listen on", std::to_string(state_->port));
  state_->listener = std::thread([&server] { server.listen_after_bind(); });
  wait_until("the proxy listens", [&] { return server.is_running(); });
}

int Proxy::requests() const { return state_->requests; }

Answer Proxy::forward(const Request& request) {
  httplib::Client client(opensearch_url());
  client.set_url_encode(false);
  client.set_tcp_nodelay(true);
  client.set_read_timeout(120);
  httplib::Request copy;
  copy.method = request.method;
  copy.path = request.target;
  copy.body = request.body;
  copy.set_header("Content-Type", request.is_bulk() ? "application/x-ndjson" : "application/json");
  const httplib::Result result = client.send(copy);
  return result ? Answer{result->status, result->body} : Answer{502, "no answer"};
}

}  // namespace gpuidx::test
