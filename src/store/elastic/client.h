#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>

#include "base/json.h"
#include "store/elastic/address.h"
#include "store/store_options.h"

namespace gpuidx::elastic {

struct Reply {
  long status = 0;
  std::string body;
  std::string server;  // the base URL that answered

  bool is_ok() const { return status >= 200 && status < 300; }
  bool is(long code, std::string_view cause) const {
    return status == code && body.find(cause) != std::string::npos;
  }

  // The body of a success. Throws Error for any other status, or a body that is no JSON object.
  json::Document parsed() const;

  // "https://host:9200 answered 403: security_exception: ..."
  std::string describe() const;
};

// "type: reason" of an error object of the server, with its deepest cause.
std::string describe_error(const json::Value& error);

// HTTP to one of a store's servers, over a connection that is kept. Redirects are not followed.
class Client {
 public:
  // Does no I/O; throws Error for a bad location.
  explicit Client(const StoreOptions& options, const std::atomic<bool>* cancelled = nullptr);
  ~Client();

  const Address& address() const;
  const StoreOptions& options() const;

  // `path` follows the base URL and starts with a slash. Tries the other servers if one is down,
  // and rereads the credentials after a 401. Throws Error if none answers.
  Reply request(const char* method, const std::string& path, std::string_view body = {},
                const char* content_type = "application/json");

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The first of the store's servers that can be searched with no more than its URL, which every
// user can read in slurm.conf; empty if none can. Throws Error if a server does not tell.
std::string find_open_server(const StoreOptions& options);

}  // namespace gpuidx::elastic
