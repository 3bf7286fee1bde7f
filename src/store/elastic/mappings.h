#pragma once

#include <string>

#include "store/elastic/client.h"

namespace gpuidx::elastic {

// Each returns a line that says what it did, or throws Error. Everything also works without them,
// under dynamic mapping.

// Adds our fields to the job index, which it creates if need be. It installs no template there,
// because one would silently displace a site's legacy template.
std::string map_job_index(Client& client);

// The template of the gpuidx-* indices. Without `replace`, one that exists is left as it is.
std::string install_template(Client& client, bool replace);

}  // namespace gpuidx::elastic
