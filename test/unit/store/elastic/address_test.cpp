#include "store/elastic/address.h"

#include "base/error.h"
#include "support/check.h"

namespace gpuidx::test {

Test(address, reads_what_sites_have_in_job_comp_loc) {
  const Strings cases[] = {
      {"http://es:9200/slurm/_doc", "http://es:9200", "slurm"},
      {"es:9200/slurm", "http://es:9200", "slurm"},
      {"HTTPS://es/slurm/jobcomp/", "https://es", "slurm"},
      {"https://proxy/search/v1/slurm/_doc", "https://proxy/search/v1", "slurm"},
      {"http://[::1]:9200/jobcomp/_doc", "http://[::1]:9200", "jobcomp"},
      {"http://[::1]/slurm?refresh=true#top", "http://[::1]", "slurm"},
      {"ada@es.example.org//slurm//_doc", "http://es.example.org", "slurm"},
  };
  for (const Strings& each : cases) {
    const elastic::Address address = elastic::parse_address(each[0]);
    require_equal(address.servers.at(0).base_url, each[1]);
    require_equal(address.job_index, each[2]);
  }
  const elastic::Address two = elastic::parse_address("ada:p%40ss@a/slurm?pipeline=geo,b/slurm");
  require_equal(two.servers.at(0).password, "p@ss");
  require_equal(two.servers.at(1).base_url, "http://b");
  require_equal(two.pipeline, "geo");
}

Test(address, errors_name_the_cause_and_never_the_password) {
  const std::pair<const char*, const char*> cases[] = {
      {"http://ada:hunter2@es:9200", "names no index"},
      {"http://ada:hunter2@es:9200/_doc", "names no index"},
      {"ftp://ada:hunter2@es/slurm", "http or https"},
      {"http://ada:hunter2@es:port/slurm", "neither a directory nor a URL"},
      {"http://ada:12/hunter2@es/slurm", "in a password"},
      {"http://ada:hunter2@es/Slurm", "lower case"},
      {"http://ada:hunter2@a/one,b/two", "different indices"},
      {"http://ada:hunter2@es:65536/slurm", "neither a directory nor a URL"},
      {"http://ada:hunter2@[::1/slurm", "neither a directory nor a URL"},
      {"http://ada:hunter2@[::1]9200/slurm", "neither a directory nor a URL"},
      {"http://ada:hunter2@/slurm", "neither a directory nor a URL"},
      {"http://ada:hunter2@e s/slurm", "neither a directory nor a URL"},
      {"http://ada:hunter2@es/a\r\nb/slurm", "neither a directory nor a URL"},
      {"http://ada:hunter2#@es/slurm", "in a password"},
      {"http://ada:hunter2@x@es/slurm", "in a password"},
      {"history", "names no index"},
  };
  for (const auto& [location, cause] : cases) {
    std::string message;
    try {
      elastic::parse_address(location);
    } catch (const Error& error) {
      message = error.what();
    }
    require_contains(message, cause);
    require_lacks(message, "hunter2");
  }
}

}  // namespace gpuidx::test
