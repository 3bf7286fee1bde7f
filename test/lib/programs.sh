# shellcheck shell=bash disable=SC2034,SC2154
# The servers and compilers that the tests and the demo run, kept in the cache. Sourced after
# contrib/lib/setup.sh.

# What test/sandbox runs.
need_sandbox_tools() {
  need_packages slurmctld slurmd slurm-client munge procps curl jq
}

# Sets slurm_source and slurm_prefix to Slurm 24.11, built from Debian 13's source package.
need_slurm_24_11() {
  slurm_source=$cache/slurm-24.11/source
  slurm_prefix=$cache/slurm-24.11/prefix
  [[ ! -e $slurm_prefix/.ready ]] || return 0
  say "building Slurm 24.11, once"
  unpack_slurm_source "$slurm_source" 24.11. trixie
  logged "$slurm_source.log" configure_slurm "$slurm_source" --prefix="$slurm_prefix" CFLAGS=-O0
  # Only src and the headers: the man pages of this package do not build.
  logged "$slurm_source.log" make -C "$slurm_source/src" -j"$(nproc)"
  logged "$slurm_source.log" make -C "$slurm_source/src" install
  logged "$slurm_source.log" make -C "$slurm_source" install-pkgincludeHEADERS
  touch "$slurm_prefix/.ready"
}

# need_conda_packages PREFIX PACKAGE...
need_conda_packages() {
  local prefix=$1
  shift
  [[ ! -e $prefix/.ready ]] || return 0
  command -v micromamba >/dev/null ||
    die "$1 comes from conda-forge, which needs micromamba on PATH: https://mamba.readthedocs.io"
  say "installing $*, once"
  rm -rf "$prefix"
  logged "$prefix.log" flock "$cache/conda.lock" \
    micromamba create -y -p "$prefix" --override-channels -c conda-forge "$@"
  touch "$prefix/.ready"
}

# Sets opensearch_prefix.
need_opensearch() {
  local version=${GPUIDX_OPENSEARCH_VERSION:-3.5.0}
  opensearch_prefix=$cache/opensearch-$version
  need_conda_packages "$opensearch_prefix" "opensearch=$version" openjdk=21 # 2.x does not start on Java 25
}

# need_elasticsearch VERSION sets elasticsearch_prefix to the build that Elastic publishes for
# tests, and java_home to a Java that runs every release.
need_elasticsearch() {
  local artifact=org.elasticsearch.distribution.integ-test-zip:elasticsearch:$1:zip
  elasticsearch_prefix=$cache/elasticsearch-$1
  java_home=$cache/java-21/lib/jvm
  need_conda_packages "$cache/java-21" openjdk=21
  [[ ! -e $elasticsearch_prefix/.ready ]] || return 0
  say "getting Elasticsearch $1, once"
  (cd "$cache" && logged "$elasticsearch_prefix.log" mvn -B dependency:copy -Dartifact="$artifact" -DoutputDirectory=.)
  unzip -qo "$elasticsearch_prefix.zip" -d "$cache"
  rm "$elasticsearch_prefix.zip"
  touch "$elasticsearch_prefix/.ready"
}

# Sets el8_prefix to the compiler and the libraries of RHEL 8 with EPEL.
need_el8_toolchain() {
  el8_prefix=$cache/el8
  need_conda_packages "$el8_prefix" gxx_impl_linux-64=8.5 sysroot_linux-64=2.28 libcurl=7.61 fmt=6.2.1 zlib
}
