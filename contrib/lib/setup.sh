# shellcheck shell=bash
# Gets what building needs: Debian's packages, and the headers of the installed Slurm.

# Not under root's home: the test servers read it after dropping privileges.
if [[ $EUID -eq 0 ]]; then
  cache=${GPUIDX_CACHE:-/var/cache/gpuidx}
else
  cache=${GPUIDX_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/gpuidx}
fi

start_policy=/usr/sbin/policy-rc.d

say() { printf '== %s\n' "$*" >&2; }

die() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

# logged FILE COMMAND...: keeps a noisy step quiet unless it fails.
logged() {
  local log=$1
  shift
  mkdir -p "$(dirname "$log")"
  "$@" >"$log" 2>&1 || {
    tail -n 40 "$log" | cut -c-400 >&2
    die "failed: $* (the whole output is in $log)"
  }
}

as_root() {
  if [[ $EUID -eq 0 ]]; then "$@"; else sudo "$@"; fi
}

is_installed() {
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

# Ends the script if installing these packages would take anything from the machine's owner.
refuse_to_disturb() {
  local plan changes
  # Where apt has no plan, the installation itself tells why.
  plan=$(apt-get install -s --no-install-recommends --no-auto-remove "$@" 2>/dev/null) || return 0
  changes=$(awk '$1 == "Remv" || $1 == "Purg" { printf " %s", $2 }' <<<"$plan")
  [[ -z $changes ]] ||
    die "nothing was installed, because apt would remove$changes to install $*. To build for a Slurm of your own, see doc/install.md"

  # Installing a daemon would start it on a configured machine, and an upgrade would restart one.
  [[ -e /etc/slurm/slurm.conf || -e /run/slurm/conf/slurm.conf ]] || return 0
  changes=$(awk '$1 == "Inst" && $2 ~ /slurm|munge/ && ($3 ~ /^\[/ || $2 ~ /^(slurm(ctl|db)?d|munge)$/) { printf " %s", $2 }' <<<"$plan")
  [[ -z $changes ]] ||
    die "this machine has a Slurm of its own, and apt would install or upgrade:$changes. If you want that, run: apt-get install $*"
}

# Installs the packages that are missing.
need_packages() {
  local package missing=()
  command -v dpkg-query >/dev/null || die "this script needs Debian or Ubuntu; doc/install.md has the steps for other systems"
  for package; do
    is_installed "$package" || missing+=("$package")
  done
  [[ ${#missing[@]} -gt 0 ]] || return 0
  [[ $EUID -eq 0 ]] || command -v sudo >/dev/null || die "as root, run: apt-get install --no-remove ${missing[*]}"
  say "installing ${missing[*]}"
  # One unreachable third-party source fails the update, but not the install.
  as_root apt-get update -qq || true
  refuse_to_disturb "${missing[@]}"
  logged "$cache/apt.log" install_without_starting "${missing[@]}"
}

# The demo and the tests start private servers, so those of the packages should stay down.
install_without_starting() (
  if [[ ! -e $start_policy ]]; then
    trap 'as_root rm -f "$start_policy"' EXIT
    printf '#!/bin/sh\nexit 101\n' | as_root install -m 755 /dev/stdin "$start_policy"
  fi
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-remove --no-auto-remove --no-install-recommends "$@"
)

# Runs an apt command in the current directory on a private list of source packages.
apt_private() {
  local command=$1
  shift
  "$command" -oDir::Etc::SourceList="$PWD/sources.list" -oDir::Etc::SourceParts=/dev/null \
    -oDir::State::Lists="$PWD/lists" -oDir::Cache="$PWD/archives" -oAPT::Sandbox::User="$(id -un)" "$@"
}

# unpack_slurm_source DIRECTORY VERSION-PREFIX [SUITE]: from the machine's own apt sources.
unpack_slurm_source() (
  local target=$1 wanted=$2 suite=${3:-} candidate version
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch" || exit
  mkdir -p lists/partial archives/archives/partial
  # shellcheck disable=SC2016 # apt expands these.
  apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' 'Created-By: Packages' |
    awk -v own="$(. /etc/os-release && echo "$VERSION_CODENAME")" -v suite="$suite" \
      'suite == "" && (index($2, own) == 1 || $2 ~ /^(old)*stable/) { print "deb-src", $0 }
       suite != "" && ($2 == own || $2 ~ /^(old)*stable$/) { print "deb-src", $1, suite, $3 }' | awk '!seen[$0]++' >candidates
  # One source at a time: an archive may list a version whose files only another one holds.
  while read -r candidate; do
    echo "$candidate" >sources.list
    apt_private apt-get update -qq || continue
    version=$(apt_private apt-cache showsrc slurm-wlm 2>/dev/null |
      awk -v wanted="$wanted" '$1 == "Version:" && index($2, wanted) == 1 { print $2 }' | sort -V | tail -n 1)
    if [[ -n $version ]] && apt_private apt-get source -qq "slurm-wlm=$version" >/dev/null; then
      rm -rf "$target"
      mkdir -p "$(dirname "$target")"
      mv slurm-wlm-*/ "$target"
      return
    fi
  done <candidates
  die "apt has no source of Slurm $wanted; give your own tree with --with-slurm-src=DIR"
)

configure_slurm() (
  cd "$1" || exit
  shift
  ./configure --disable-debug --enable-multiple-slurmd --disable-x11 --disable-sview \
    --disable-slurmrestd --without-hdf5 --without-nvml "$@"
)

# Sets slurm_source to a configured tree of the installed Slurm. Only its headers are used.
need_slurm_headers() {
  local version
  need_packages libslurm-dev libmunge-dev dpkg-dev python3
  version=$(dpkg-query -W -f '${Version}' libslurm-dev)
  slurm_source=$cache/slurm-headers-$version
  [[ ! -e $slurm_source/.ready ]] || return 0
  say "getting the headers of Slurm $version"
  unpack_slurm_source "$slurm_source" "${version%%-*}-"
  logged "$slurm_source.log" configure_slurm "$slurm_source"
  touch "$slurm_source/.ready"
}
