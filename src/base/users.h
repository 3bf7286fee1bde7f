#pragma once

#include <pwd.h>

#include <cstdint>
#include <string>

namespace gpuidx {

// The user's name, or the number where it has none. Not for use beside other threads.
inline std::string name_of_user(uint32_t uid) {
  const passwd* user = getpwuid(uid);
  return user != nullptr ? user->pw_name : std::to_string(uid);
}

}  // namespace gpuidx
