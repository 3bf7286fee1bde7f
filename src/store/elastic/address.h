#pragma once

#include <string>
#include <string_view>
#include <vector>
#include "store/store_options.h"

namespace gpuidx::elastic {

struct Server {
  std::string base_url;  // up to the index: no user, no password, no final slash
  std::string user;
  std::string password;
};

// A store's URLs, taken apart.
struct Address {
  std::vector<Server> servers;  // in order of preference
  std::string job_index;
  std::string pipeline;  // for job records
};

// Reads [scheme://][user:password@]host[:port][/prefix]/index[/_doc][?pipeline=name], or several
// with commas between them. Throws an Error that never repeats the password.
Address parse_address(std::string_view location);

// Escapes text for one part of a URL.
std::string url_escape(std::string_view text);

struct Credentials {
  std::string user;
  std::string password;
  std::string api_key;

  bool operator==(const Credentials& other) const {
    return user == other.user && password == other.password && api_key == other.api_key;
  }
};

// Reads user= and password=, or api_key=, from the options' file. No Error repeats its content.
Credentials read_credentials(const StoreOptions& options);

}  // namespace gpuidx::elastic
