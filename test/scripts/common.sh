# shellcheck shell=bash
# Sourced by the tests of scripts. Each function test_NAME is a test; call run_tests last.
set -euo pipefail
# shellcheck disable=SC2034 # For the tests.
top=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

# require_equal ACTUAL EXPECTED-PATTERN
require_equal() {
  # shellcheck disable=SC2053 # It is a pattern.
  [[ $1 == $2 ]] || {
    printf 'line %s\n     got %s\nexpected %s\n' "${BASH_LINENO[0]}" "$1" "$2"
    exit 1
  }
}

# Runs each test in a directory of its own, and shows the output of those that fail.
run_tests() {
  local name scratch suite=${0##*/}
  for name in $(compgen -A function test_); do
    scratch=$(mktemp -d)
    (cd "$scratch" && "$name") >"$scratch/.log" 2>&1 &
    if wait $!; then
      echo "PASSED ${suite%_test}/${name#test_}"
    else
      sed 's/^/  /' "$scratch/.log"
      echo "FAILED ${suite%_test}/${name#test_}"
    fi
    rm -rf "$scratch"
  done
}
