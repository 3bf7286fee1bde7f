# shellcheck shell=bash disable=SC2154
# Builds gpuidx from the checkout at $top. Sourced after setup.sh.

need_build_tools() {
  need_packages g++ make autoconf automake pkg-config libcurl4-openssl-dev rapidjson-dev libfmt-dev \
    libutfcpp-dev zlib1g-dev
}

# configure_in DIRECTORY CONFIGURE-ARGUMENT...
configure_in() {
  local directory=$1 wanted
  shift
  mkdir -p "$directory"
  [[ $top/configure -nt $top/configure.ac ]] || logged "$directory/autoreconf.log" autoreconf -if "$top"
  wanted="$*"
  if [[ $(cat "$directory/configured-with" 2>/dev/null) != "$wanted" ]]; then
    [[ ! -e $directory/Makefile ]] || make -s -C "$directory" clean >/dev/null
    (cd "$directory" && logged "$directory/configure.log" ../../configure "$@")
    echo "$wanted" >"$directory/configured-with"
  fi
}

# build_in DIRECTORY STAGE CONFIGURE-ARGUMENT...
build_in() {
  local directory=$1 stage=$2
  configure_in "$directory" "${@:3}"
  say "building in ${directory#"$top"/}; the first time takes a few minutes"
  logged "$directory/make.log" make -C "$directory" -k -j"$(nproc)" CXX="${CXX:-g++}" CXXFLAGS="${CXXFLAGS:--O2}"
  logged "$directory/install.log" make -C "$directory" install prefix="$stage" \
    libdir="$stage/lib" slurmplugindir="$stage/lib/slurm" sysconfdir="$stage/etc"
}

# Builds into build/stage. Without --with-slurm-src or --without-slurm, for the installed Slurm.
build_and_stage() {
  need_build_tools
  if [[ " $*" != *" --with-slurm-src="* && " $* " != *" --without-slurm "* ]]; then
    need_slurm_headers
    set -- --with-slurm-src="$slurm_source" "$@"
  fi
  build_in "$top/build/default" "$top/build/stage" "$@"
}
