# shellcheck shell=bash disable=SC2154
# The guest's disk and the packages that it installs. Sourced by test/site/run.

readonly first_release=cf506e1

# The cloud kernel boots from NVMe without an initrd; tiny-initramfs only meets its dependency quickly.
# There is no udev, which would double the time of a boot.
guest_packages=(systemd-sysv dbus kmod iproute2 procps jq linux-image-cloud-amd64 tiny-initramfs
  nfs-kernel-server nftables munge slurmctld slurmd slurm-client)

# Debian's own archives among this machine's apt sources.
debian_sources() {
  # shellcheck disable=SC2016 # apt expands these.
  apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Created-By: Packages' 'Origin: Debian' |
    sort -u
}

# Sets image to a directory with the guest's kernel and disk, on which $old_packages are installed.
# The guest has no network, so a new dependency of our packages must be added above.
need_image() {
  local key root
  key=$(sha256sum <<<"${guest_packages[*]} $old_packages")
  image=$cache/site-guest/${key:0:12}
  [[ ! -e $image/.ready ]] || return 0
  say "making the guest's disk, once"
  root=$image/root
  rm -rf --one-file-system "$cache/site-guest"
  mkdir -p "$image"
  debian_sources >"$image/sources.list"
  # shellcheck disable=SC2016 # mmdebstrap gives the hook its $1.
  logged "$image/log" mmdebstrap --variant=apt --include="${guest_packages[*]}" --dpkgopt=force-unsafe-io \
    --customize-hook="copy-in $(echo "$old_packages"/*.deb) /tmp" \
    --customize-hook='chroot "$1" sh -c "apt-get install -y --no-install-recommends /tmp/*.deb"' \
    --aptopt='Dir::Etc::Trusted "/usr/share/keyrings/debian-archive-keyring.gpg"' \
    "$(. /etc/os-release && echo "$VERSION_CODENAME")" "$root" "$image/sources.list"
  cp "$root"/boot/vmlinuz-* "$image/kernel"
  logged "$image/log.disk" mke2fs -q -t ext4 -E lazy_itable_init=0,lazy_journal_init=0 -d "$root" "$image/disk" 4G
  rm -rf --one-file-system "$root"
  touch "$image/.ready"
}

# Sets old_packages to a directory with the first release's packages, as its own script makes them.
need_old_packages() {
  old_packages=$cache/packages-$first_release-${slurm_source##*/}
  [[ ! -e $old_packages/.ready ]] || return 0
  say "building the packages of commit $first_release, once"
  rm -rf "$old_packages"
  mkdir -p "$old_packages/source"
  git -C "$top" archive "$first_release" | tar -C "$old_packages/source" -xf -
  CXXFLAGS=-O0 CPPFLAGS='' DEB_BUILD_OPTIONS=noautodbgsym SLURM_SRC=$slurm_source \
    logged "$old_packages/log" "$old_packages/source/contrib/make-deb"
  mv "$old_packages"/source/build/deb/*.deb "$old_packages"
  rm -rf "$old_packages/source"
  touch "$old_packages/.ready"
}
