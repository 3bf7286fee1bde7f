#include "base/users.h"

#include <pwd.h>

namespace gpuidx {

std::string name_of_user(uint32_t uid) {
  const passwd* user = getpwuid(uid);
  return user != nullptr ? user->pw_name : std::to_string(uid);
}

}  // namespace gpuidx
