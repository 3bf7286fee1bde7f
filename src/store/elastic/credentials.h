#pragma once

#include <string>

#include "store/store_options.h"

namespace gpuidx::elastic {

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
