# shellcheck shell=bash
# Debian's packages that the tests need. Sourced by test/run and .ci/run.

need_test_packages() {
  need_build_tools
  need_sandbox_tools
  need_packages libslurm-dev libmunge-dev dpkg-dev python3 slurmdbd slurm-wlm-mysql-plugin \
    slurm-wlm-elasticsearch-plugin mariadb-server libmariadb-dev libmariadb-dev-compat \
    libjson-c-dev libcriterion-dev libcpp-httplib-dev libssl-dev libbrotli-dev nginx openssl \
    chromium tzdata ccache clang libclang-rt-dev groff-base
}
