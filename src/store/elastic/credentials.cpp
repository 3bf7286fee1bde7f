#include "store/elastic/credentials.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"

namespace gpuidx::elastic {
namespace {

// A comment starts at a # that follows a blank, outside a value in quotes.
std::string_view without_comment(std::string_view line) {
  const size_t value = line.find_first_not_of(" \t", line.find('=') + 1);
  size_t from = 0;
  if (value != std::string_view::npos && line[value] == '"') {
    from = line.find('"', value + 1) + 1;
  }
  return line.substr(0, std::min(line.find(" #", from), line.find("\t#", from)));
}

}  // namespace

Credentials read_credentials(const StoreOptions& options) {
  const std::string& path = options.credentials_file;
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) fail_errno("read the credentials in", path);
  if (options.needs_private_credentials && (status.st_mode & S_IRWXO) != 0) {
    fail("the credentials in {} are open to every user; chmod o-rwx it", path);
  }
  const std::string content = read_file(path).value_or("");
  std::string lines;
  for (const std::string_view line : split(content, '\n'))
    lines.append(without_comment(line)) += '\n';
  Credentials credentials;
  for (const auto& [key, value] : parse_settings_file(lines)) {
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
