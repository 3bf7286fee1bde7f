#include "store/store_options.h"

namespace gpuidx {

std::string StoreOptions::shown() const {
  const size_t at = location.rfind('@');
  if (is_directory() || at == std::string::npos) return location;
  // A password may hold any character, so everything before the last @ goes.
  const size_t scheme = location.find("://");
  const bool keeps_scheme = scheme <= std::string_view("https").size();
  return location.substr(0, keeps_scheme ? scheme + 3 : 0) + location.substr(at + 1);
}

SettingTable StoreOptions::settings() {
  return {
      {"credentials", &credentials_file,
       "lines user=NAME and password=TEXT, or api_key=ENCODED; read again after a 401.\n"
       "The plugin refuses a file that every user may read"},
      {"ca_file", &ca_file, "trust these certificate authorities in place of the system's"},
      {"client_cert", &client_cert, "present this certificate, in PEM"},
      {"client_key", &client_key, "its key, in PEM and without a passphrase"},
      {"verify_tls", &verify_tls, "accept any server certificate"},
      {"timeout", &timeout_seconds, "how long one request may take"},
      {"keep_free", &keep_free,
       "what the spool and a directory store leave free of their file system\n"
       "(default: 256M, or a tenth of it if that is less)"},
  };
}

std::string StatePaths::store_for(const std::string& job_comp_loc,
                                  const std::string& job_comp_params) const {
  // For an unset JobCompLoc, 22.05 passes its default log file.
  std::string location = job_comp_loc == kDefaultJobCompLog ? "" : job_comp_loc;
  std::string own;
  for (const auto& [key, value] : parse_parameters(job_comp_params)) {
    if (key == "forward") location.clear();  // it is the other plugin's
    if (key == "store") own = value;
  }
  if (!own.empty()) return own;
  return location.empty() ? top_ + "/history" : location;
}

}  // namespace gpuidx
