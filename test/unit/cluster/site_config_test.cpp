#include "cluster/site_config.h"

#include "support/check.h"
#include "support/shell.h"

namespace gpuidx::test {
namespace {

void use_site(const Scratch& scratch, const std::string& slurm, const std::string& own) {
  unsetenv("GPUIDX_STORE");
  setenv("SLURM_CONF", scratch.write("slurm.conf", slurm).c_str(), 1);
  setenv("GPUIDX_CONF", scratch.write("gpuidx.conf", own).c_str(), 1);
}

}  // namespace

Test(site_config, prefers_the_option_then_the_variable_then_the_files) {
  const Scratch scratch;
  const std::string slurm = "ClusterName=Lab\nJobCompType=jobcomp/gpuidx\nStateSaveLocation=/s\n";
  use_site(scratch, slurm, "");
  require_equal(load_site_config({}).store.location, "/s/gpuidx/history");
  require_equal(load_site_config({}).spool, "/s/gpuidx/spool");
  require_equal(load_site_config({}).cluster, "lab");
  use_site(scratch, slurm, "store = /own\n");
  require_equal(load_site_config({}).store.location, "/own");
  require_equal(load_site_config({}).spool, "");
  setenv("GPUIDX_STORE", "/variable", 1);
  require_equal(load_site_config({}).store.location, "/variable");
  require_equal(load_site_config("/option").store.location, "/option");
}

Test(site_config, reads_comments_and_any_blanks_and_line_ends) {
  const Scratch scratch;
  for (const auto& [text, location] :
       {std::pair("store = /own  # since May\n", "/own"),
        std::pair("# ours\rtimeout=5\rstore=/own\r", "/own"), std::pair("store=/a#b\r\n", "/a#b"),
        std::pair("store=\"/a #b\" # c", "/a #b"),
        std::pair("store\u00a0= \u00a0/own\u00a0\n", "/own")}) {
    use_site(scratch, "", text);
    require_equal(load_site_config({}).store.location, location);
  }
}

Test(site_config, sends_the_credentials_of_the_plugin_to_no_other_server) {
  const Scratch scratch;
  const std::string secret = scratch.write("secret", "");
  use_site(
      scratch,
      "JobCompType=jobcomp/gpuidx\nJobCompLoc=a.invalid/jobs\nJobCompParams=credentials=" + secret,
      "");
  require_equal(load_site_config({}).store.credentials_file, secret);
  require_equal(load_site_config("b.invalid/jobs").store.credentials_file, "");
}

Test(site_config, sends_a_readers_credentials_only_to_their_own_server) {
  const Scratch scratch;
  const std::string secrets = "credentials = /secret\nclient_cert = /cert\n";
  const auto sent_to = [](const std::optional<std::string>& store) {
    const SiteConfig site = load_site_config(store);
    return site.store.credentials_file + site.store.client_cert +
           (site.notes.empty() ? "" : "told");
  };
  use_site(scratch, "", secrets + "store = https://a.invalid/jobs,https://c.invalid/jobs");
  require_equal(sent_to({}), "/secret/cert");
  require_equal(sent_to("https://c.invalid/older-jobs"), "/secret/cert");
  for (const char* other :
       {"https://b.invalid/jobs", "http://a.invalid/jobs", "https://a.invalid:81/jobs",
        "https://a.invalid/jobs,https://b.invalid/jobs"}) {
    require_equal(sent_to(other), "told");
  }
  setenv("GPUIDX_STORE", "https://b.invalid/jobs", 1);
  require_equal(sent_to({}), "told");

  use_site(scratch, "JobCompType=jobcomp/gpuidx\nJobCompLoc=a.invalid/jobs/_doc", secrets);
  require_equal(sent_to({}), "/secret/cert");
  require_equal(sent_to("b.invalid/jobs"), "told");
  use_site(scratch, "", secrets);
  require_equal(sent_to("b.invalid/jobs"), "told");
}

Test(site_config, names_what_is_wrong) {
  const Scratch scratch;
  use_site(scratch, "JobCompType=jobcomp/none", "");
  require_error([] { load_site_config({}); }, "no store is configured");
  require_error([] { load_site_config(""); }, "--store is empty");
  use_site(scratch, "", "stor = /x");
  require_error([] { load_site_config({}); }, "gpuidx.conf: unknown setting 'stor'");
}

}  // namespace gpuidx::test
