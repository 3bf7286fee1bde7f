// gpuidx check, on configurations as sites have them.
#include "support/check.h"
#include "support/cluster.h"

namespace gpuidx::test {
namespace {

// A copy of the samples that every user may read, with the plugin and the command.
class SiteFiles : public Scratch {
 public:
  SiteFiles() {
    output_of(
        fmt::format("cd {0}; chmod 755 .; cp -r {1}/* {2} {3} .; touch 12-filetxt.log; sed -i "
                    "'s|@DIR@|{0}|' */*.conf; chmod -R a+rX .",
                    directory(), source_path("test/data/site"), stage_path("bin/gpuidx"),
                    stage_path("lib/slurm/jobcomp_gpuidx.so")));
  }

  std::string directory() const { return path().substr(0, path().find_last_not_of('/') + 1); }

  Result check(const std::string& environment, const std::string& options = "") const {
    return run(
        fmt::format("cd {}; unset SLURM_CONF; PATH=${{GPUIDX_SLURM_PREFIX:-/usr}}/sbin:$PATH; {} "
                    "./gpuidx check --plugin $PWD/jobcomp_gpuidx.so {}",
                    path(), environment, options));
  }
};

void require_refusal(const Result& result, const std::string& cause) {
  require_equal(result.status, 1);
  require_contains(result.err, cause);
  require_lacks(result.out, "records will go");
}

}  // namespace

Test(check, notes_a_spank_line_that_comes_after_that_of_pyxis) {
  const SiteFiles site;
  site.write("07-include/plugstack.conf",
             "# optional spank_pyxis.so\r\ninclude spank.d/*.conf\r\n");
  site.write("07-include/spank.d/20-pyxis.conf", "required /usr/lib/slurm/spank_pyxis.so\n");
  site.write("07-include/spank.d/10-gpuidx.conf", "optional spank_gpuidx.so\n");
  require_lacks(site.check("SLURM_CONF=07-include/slurm.conf").out, "pyxis");
  output_of("cd " + site.path("07-include/spank.d") + "; mv 10-gpuidx.conf 30-gpuidx.conf");
  require_contains(site.check("SLURM_CONF=07-include/slurm.conf").out, "before spank_pyxis.so");
}

Test(check, reads_includes_as_slurm_does_and_passes_nothing_unchecked) {
  const SiteFiles site;
  const Result included = site.check("SLURM_CONF=07-include/slurm.conf");
  require_equal(included.status, 0);
  require_contains(included.out, "records will go to " + site.directory() + "/store");
  require_refusal(site.check("SLURM_CONF=08-check/log-file.conf"),
                  "12-filetxt.log is a file, and JobCompLoc needs a directory or URL");
  require_refusal(site.check("SLURM_CONF=08-check/missing-include.conf"), "nodes.conf");
  require_refusal(site.check("SLURM_CONF=08-check/wildcard.conf"), "no wildcards");
  require_refusal(site.check("SLURM_CONF=absent.conf"), "set SLURM_CONF");

  output_of(
      fmt::format("cd {}; mkdir -p opt/sbin; cp -r 07-include opt/etc; ln -s "
                  "${{GPUIDX_SLURM_PREFIX:-/usr}}/sbin/slurmctld opt/sbin",
                  site.path()));
  require_contains(site.check("", "--slurmctld opt/sbin/slurmctld").out,
                   site.directory() + "/store");
}

Test(check, tries_files_as_slurm_user) {
  const SiteFiles site;
  const auto with = [&](const std::string& lines, const std::string& caller = "") {
    site.write("own.conf",
               "ClusterName=lab\nSlurmUser=daemon\nJobCompType=jobcomp/gpuidx\nStateSaveLocation=" +
                   site.path("state\n") + lines);
    return site.check("chmod a+r own.conf; SLURM_CONF=own.conf " + caller);
  };
  site.write("secret", "user=a\npassword=b\n");
  output_of("cd " + site.path() + "; mkdir state; chmod 600 secret");
  require_refusal(with(""), "as SlurmUser daemon: cannot write to " + site.path("state"));
  output_of("chown daemon " + site.path("state"));
  require_equal(with("").status, 0);

  const std::string server =
      "JobCompLoc=https://a.invalid/jobs\nJobCompParams=credentials=" + site.path("secret");
  require_refusal(with(server), "secret: Permission denied");
  output_of("chown daemon " + site.path("secret"));
  require_equal(with(server).status, 0);
  require_equal(with(server, "setpriv --reuid=daemon").status, 0);
  require_refusal(with(server, "setpriv --reuid=nobody"), "run this as root or as daemon");
}

}  // namespace gpuidx::test
