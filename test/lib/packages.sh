# shellcheck shell=bash
# Debian's packages that the parts of test/run need, by the names in its table.

need_compiler_packages() {
  need_build_tools
  need_packages libslurm-dev libmunge-dev dpkg-dev python3 libcriterion-dev libcpp-httplib-dev \
    libssl-dev libbrotli-dev tzdata ccache jq procps
}

need_server_packages() {
  need_sandbox_tools
  need_packages slurmdbd slurm-wlm-mysql-plugin slurm-wlm-elasticsearch-plugin mariadb-server \
    libmariadb-dev libmariadb-dev-compat libjson-c-dev liblua5.1-0-dev nginx openssl chromium groff-base \
    prometheus prometheus-node-exporter systemd
}

need_clang_packages() {
  need_packages clang libclang-rt-dev
}

need_maven_packages() {
  need_packages maven unzip
}

need_rpm_packages() {
  need_packages rpm dpkg-dev
}

need_guest_packages() {
  need_packages qemu-system-x86 mmdebstrap e2fsprogs debian-archive-keyring debhelper build-essential git
}
