#include "store/elastic/client.h"

#include <curl/curl.h>

#include <array>

#include "base/error.h"

namespace gpuidx::elastic {
namespace {

constexpr size_t kMaxReply = size_t{256} << 20;
constexpr long kConnectSeconds = 5;
constexpr int kCancelCheckMilliseconds = 50;

size_t collect_body(char* bytes, size_t /*one*/, size_t size, void* target) noexcept {
  auto& body = *static_cast<std::string*>(target);
  try {
    if (body.size() + size > kMaxReply) return 0;
    body.append(bytes, size);
    return size;
  } catch (const std::bad_alloc&) {
    return 0;
  }
}

bool looks_like_json(const Reply& reply) { return starts_with(trim(reply.body), "{"); }

// Whether another server of the same store might do better.
bool server_is_at_fault(const Reply& reply) {
  return reply.status >= 500 || (reply.status < 400 && !looks_like_json(reply));
}

using Headers = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

void add_header(Headers& headers, const std::string& line) {
  curl_slist* longer = curl_slist_append(headers.get(), line.c_str());
  if (longer == nullptr) throw std::bad_alloc();
  if (!headers) headers.reset(longer);
}

}  // namespace

struct Client::State {
  StoreOptions options;
  Address address;
  const std::atomic<bool>* cancelled = nullptr;
  std::optional<Credentials> credentials;
  size_t current_server = 0;
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi{nullptr, curl_multi_cleanup};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy{nullptr, curl_easy_cleanup};
  std::array<char, CURL_ERROR_SIZE> error_text{};

  template <typename Value>
  void set(CURLoption option, Value value) {
    const CURLcode code = curl_easy_setopt(easy.get(), option, value);
    if (code != CURLE_OK) fail("libcurl refuses a setting: {}", curl_easy_strerror(code));
  }

  void set_if_given(CURLoption option, const std::string& value) {
    if (!value.empty()) set(option, value.c_str());
  }

  void set_connection() {
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_ERRORBUFFER, error_text.data());
    set(CURLOPT_USERAGENT, PACKAGE_NAME "/" PACKAGE_VERSION);
    set(CURLOPT_TIMEOUT, long{options.timeout_seconds});
    set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    set(CURLOPT_SSL_VERIFYPEER, options.verify_tls ? 1L : 0L);
    set(CURLOPT_SSL_VERIFYHOST, options.verify_tls ? 2L : 0L);
    set_if_given(CURLOPT_CAINFO, options.ca_file);
    set_if_given(CURLOPT_SSLCERT, options.client_cert);
    set_if_given(CURLOPT_SSLKEY, options.client_key);
    set(CURLOPT_KEYPASSWD, "");  // or OpenSSL would ask the terminal for one
  }

  void set_authorization(const Server& server, Headers& headers) {
    const Credentials used = credentials.value_or(Credentials{server.user, server.password, ""});
    if (!used.api_key.empty()) add_header(headers, "Authorization: ApiKey " + used.api_key);
    set_if_given(CURLOPT_USERNAME, used.user);
    set_if_given(CURLOPT_PASSWORD, used.password);
  }

  // The multi interface, because curl_easy_perform cannot be interrupted promptly.
  CURLcode transfer() {
    curl_multi_add_handle(multi.get(), easy.get());
    // Without a socket, as while a name is looked up, curl_multi_wait would not wait at all.
    curl_waitfd none{CURL_SOCKET_BAD, 0, 0};
    for (int running = 1; (cancelled == nullptr || !*cancelled) &&
                          curl_multi_perform(multi.get(), &running) == CURLM_OK && running != 0;) {
      curl_multi_wait(multi.get(), &none, 1, kCancelCheckMilliseconds, nullptr);
    }
    int left = 0;
    const CURLMsg* message = curl_multi_info_read(multi.get(), &left);
    const CURLcode code = message != nullptr ? message->data.result : CURLE_ABORTED_BY_CALLBACK;
    curl_multi_remove_handle(multi.get(), easy.get());
    return code;
  }

  Reply ask(const Server& server, const char* method, const std::string& path,
            std::string_view body, const char* content_type) {
    Reply reply;
    reply.server = server.base_url;
    Headers headers(nullptr, curl_slist_free_all);
    add_header(headers, "Expect:");  // a server that ignores 100-continue costs a second a request
    add_header(headers, fmt::format("Content-Type: {}", content_type));
    curl_easy_reset(easy.get());
    error_text[0] = '\0';
    set_connection();
    set_authorization(server, headers);
    set(CURLOPT_URL, (server.base_url + path).c_str());
    set(CURLOPT_HTTPHEADER, headers.get());
    set(CURLOPT_WRITEFUNCTION, collect_body);
    set(CURLOPT_WRITEDATA, &reply.body);
    if (!body.empty() || method[0] == 'P') {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
      set(CURLOPT_POSTFIELDS, body.empty() ? "" : body.data());
    }
    set(CURLOPT_CUSTOMREQUEST, method);
    if (const CURLcode code = transfer(); code != CURLE_OK) {
      fail("no answer from {}: {}", server.base_url,
           error_text[0] != '\0' ? error_text.data() : curl_easy_strerror(code));
    }
    curl_easy_getinfo(easy.get(), CURLINFO_RESPONSE_CODE, &reply.status);
    return reply;
  }

  // Whether they changed.
  bool reread_credentials() {
    if (options.credentials_file.empty()) return false;
    const Credentials fresh = read_credentials(options);
    return !(std::exchange(credentials, fresh) == fresh);
  }
};

Client::Client(const StoreOptions& options, const std::atomic<bool>* cancelled)
    : state_(std::make_unique<State>()) {
  // Never cleaned up: the process that hosts us may use libcurl too.
  static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
  state_->options = options;
  state_->address = parse_address(options.location);
  state_->cancelled = cancelled;
  state_->multi.reset(curl_multi_init());
  state_->easy.reset(curl_easy_init());
  if (kStarted != CURLE_OK || !state_->multi || !state_->easy) fail("libcurl does not start");
}

Client::~Client() = default;

const Address& Client::address() const { return state_->address; }

const StoreOptions& Client::options() const { return state_->options; }

Reply Client::request(const char* method, const std::string& path, std::string_view body,
                      const char* content_type) {
  State& state = *state_;
  if (!state.credentials) state.reread_credentials();
  const std::vector<Server>& servers = state.address.servers;
  const auto ask = [&] {
    return state.ask(servers[state.current_server], method, path, body, content_type);
  };
  std::optional<Reply> faulty;
  Strings errors;
  for (size_t tried = 0; tried < servers.size(); ++tried) {
    try {
      Reply reply = ask();
      if (reply.status == 401 && state.reread_credentials()) reply = ask();
      if (!server_is_at_fault(reply)) return reply;
      faulty = std::move(reply);
    } catch (const Error& error) {
      errors.emplace_back(error.what());
    }
    state.current_server = (state.current_server + 1) % servers.size();
  }
  if (faulty) return *faulty;
  throw Error(join(errors, "; "));
}

json::Document Reply::parsed() const {
  if (!is_ok() || !looks_like_json(*this)) throw Error(describe());
  try {
    return json::parse(body, SIZE_MAX);  // kMaxReply bounds it
  } catch (const Error& error) {
    fail("the answer of {} is {}", server, error.what());
  }
}

std::string Reply::describe() const {
  std::string answered = fmt::format("{} answered {}", server, status);
  if (status >= 300 && status < 400) return answered + ", a redirect, which is never followed";
  // A body that is not the search server's may echo our request, secrets and all.
  if (!looks_like_json(*this)) {
    return answered + (is_ok() ? " without JSON; is that a login page?" : "");
  }
  try {
    const json::Document document = json::parse(body);
    const json::Value* error = json::find(document, "error");
    return error != nullptr ? answered + ": " + describe_error(*error) : answered;
  } catch (const Error&) {
    return answered;
  }
}

std::string describe_error(const json::Value& error) {
  if (error.IsString()) return fmt::format("{:.300}", error.GetString());
  const auto brief = [](const json::Value& cause) {
    return fmt::format("{}: {:.300}", json::text(cause, "type"), json::text(cause, "reason"));
  };
  const json::Value* deepest = &error;
  while (const json::Value* cause = json::find(*deepest, "caused_by")) deepest = cause;
  if (deepest == &error && !json::array(error, "root_cause").Empty()) {
    deepest = &json::array(error, "root_cause")[0];
  }
  return brief(*deepest) == brief(error) ? brief(error)
                                         : brief(error) + " (" + brief(*deepest) + ")";
}

}  // namespace gpuidx::elastic
