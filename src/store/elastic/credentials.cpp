#include "store/elastic/address.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"

namespace gpuidx::elastic {

Credentials read_credentials(const StoreOptions& options) {
  const std::string& path = options.credentials_file;
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) fail_errno("read the credentials in", path);
  if (options.needs_private_credentials && (status.st_mode & S_IRWXO) != 0) {
    fail("the credentials in {} are open to every user; chmod o-rwx it", path);
  }
  Credentials credentials;
  for (const auto& [key, value] : parse_settings_file(read_file(path).value_or(""))) {
    if (key == "user" || key == "username") {
      credentials.user = value;
    } else if (key == "password") {
      credentials.password = value;
    } else if (key == "api_key" && value == printable(value)) {
      credentials.api_key = value;
    } else {
      fail("{} has a line that is not user=, password= or api_key=", path);
    }
  }
  if (credentials.user.empty() == credentials.api_key.empty()) {
    fail("{} must give either user= and password=, or api_key=", path);
  }
  if (!credentials.user.empty() && credentials.password.empty()) {
    fail("{} gives a user but no password; add a line password=TEXT", path);
  }
  return credentials;
}

}  // namespace gpuidx::elastic
