# shellcheck shell=bash disable=SC2154
# Runs test programs, and notes each test in the file $results as "PASSED name" or "FAILED name".

# Notes the results on standard input, and shows the failed ones. To have none is a failure.
note_results() {
  awk -v results="$results" -v part="$part" -v may_be_empty="${FILTER:+1}" '
    $1 == "PASSED" || $1 == "FAILED" { print $1, part ":", substr($0, 8) >>results; count++ }
    $1 != "PASSED" { print; fflush() }
    END { if (!count && !may_be_empty) print "FAILED", part ": no test ran" >>results }'
}

# check NAME COMMAND...: one test, which passes if the command does.
check() {
  if "${@:2}"; then echo "PASSED $1"; else echo "FAILED $1"; fi | note_results
}

# run_criterion PROGRAM PATTERN JOBS. A test that is selected and does not pass has failed.
run_criterion() {
  local report=$top/build/report.json filter=$2 status=0 name result outcomes
  [[ -z ${FILTER:-} ]] || filter="!(!($2)|!($FILTER))"
  rm -f "$report"
  "$1" --filter "$filter" --jobs "$3" --timeout 600 --json="$report" || status=$?
  outcomes=$(while read -r name result; do
    # shellcheck disable=SC2053 # They are patterns.
    [[ $name == $2 && $name == ${FILTER:-*} ]] || continue
    if [[ $result == PASSED ]]; then echo "PASSED $name"; else echo "FAILED $name"; fi
  done < <(awk -F'"' '$2 == "name" { if (/^      "/) suite = $4; else test = $4 }
                      $2 == "status" { print suite "/" test, $4 }' "$report"))
  [[ $status -eq 0 || $outcomes == *FAILED* ]] || outcomes+=$'\n'"FAILED ${1##*/} ended with status $status"
  printf %s "$outcomes" | note_results
}

# run_minimal JOBS COMMAND...: the tests of a program that was built with test/minimal_runner.
run_minimal() {
  local jobs=$1 names name
  shift
  names=$("$@")
  # shellcheck disable=SC2016,SC2053 # Expanded by the inner shell; a pattern.
  for name in $names; do [[ $name != ${FILTER:-*} ]] || echo "$name"; done |
    xargs -r -P"$jobs" -I{} sh -c 'timeout 600 "$@" "$0" >&2 && echo "PASSED $0" || echo "FAILED $0"' {} "$@" |
    note_results
}

# with_sanitizer_reports COMMAND...: fails if any process that the command starts makes a report.
# A test does not notice one that comes as a process exits, or from a server.
with_sanitizer_reports() {
  local reports=$top/build/instrumented/reports
  rm -rf "$reports"
  mkdir -p "$reports"
  # Beside ASan, gcc's UBSan writes only to standard error. So it aborts, and ASan reports that.
  ASAN_OPTIONS=log_path=$reports/report:handle_abort=1:${ASAN_OPTIONS:-} \
    UBSAN_OPTIONS=log_path=$reports/report:abort_on_error=1 "$@"
  find "$reports" -type f -exec head -n 60 {} +
  check "no sanitizer made a report" test -z "$(ls "$reports")"
}
