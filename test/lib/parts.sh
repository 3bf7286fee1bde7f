# shellcheck shell=bash disable=SC2154
# The parts of test/run. Each has a function run_PART, and may have prepare_PART, which works in
# the background while earlier parts run.

sandbox=$top/test/sandbox/sandbox
instrumented=$top/build/instrumented

build_test_programs() {
  logged "$1/make-tests.log" make -C "$1" -f "$top/test/by_folder.mk" -f Makefile -j"$(nproc)" \
    BY_FOLDER="libtestsupport_a unit_tests cluster_tests ${also_by_folder:-}" "${@:2}" CXX="$CXX" CXXFLAGS="${CXXFLAGS/-O2/-O0}"
}

# alone NAME COMMAND...: for work that several parts share.
alone() (
  mkdir -p "$top/build"
  exec 9>"$top/build/$1.lock"
  flock 9
  "${@:2}"
)

# make_instrumented VARIANT MAKE-ARGUMENT...
make_instrumented() {
  alone "$1" logged "$instrumented/make-$1.log" make -f test/instrumented.mk -j"$(nproc)" "${@:2}"
}

# start_opensearch DIRECTORY prints its URL.
start_opensearch() {
  need_opensearch
  say "starting ${opensearch_prefix##*/}"
  "$sandbox" "$1" opensearch "$opensearch_prefix"
}

# Exports the URL of the OpenSearch 3 that the parts share.
use_server() {
  [[ -z ${GPUIDX_OPENSEARCH:-} ]] || return 0
  [[ -s $run_dir/url ]] || start_opensearch "$run_dir" >"$run_dir/url"
  GPUIDX_OPENSEARCH=$(<"$run_dir/url")
  export GPUIDX_OPENSEARCH
}

build_for_24_11() {
  need_slurm_24_11
  build_in "$top/build/24.11" "$top/build/24.11/stage" --with-slurm-src="$slurm_source" --with-slurm="$slurm_prefix"
  build_test_programs "$top/build/24.11" test-programs
}

use_slurm_24_11() {
  need_slurm_24_11
  export GPUIDX_SLURM_PREFIX=$slurm_prefix GPUIDX_BUILD=$top/build/24.11 GPUIDX_STAGE=$top/build/24.11/stage
}

run_unit() {
  run_criterion "$GPUIDX_BUILD/unit-tests" '*' 2
}

run_scripts() {
  local script
  for script in test/scripts/*_test; do "$script" | note_results; done
}

run_opensearch-3() {
  use_server
  run_criterion "$GPUIDX_BUILD/cluster-tests" 'stored_*/*' 4
}

run_opensearch-2() {
  local directory owner=$BASHPID
  directory=$("$sandbox" create "$owner")
  GPUIDX_OPENSEARCH=$(GPUIDX_OPENSEARCH_VERSION=2.19.1 start_opensearch "$directory")
  GPUIDX_OPENSEARCH=$GPUIDX_OPENSEARCH run_criterion "$GPUIDX_BUILD/cluster-tests" 'stored_*/*' 4
  "$sandbox" "$directory" destroy
}

prepare_elasticsearch() {
  need_elasticsearch "$elasticsearch_version"
}

run_elasticsearch() {
  local directory owner=$BASHPID tests='@(stored_!(streams)|delivery_*|switch_over)/*'
  # The build for tests lacks the module that creates a data stream on request, and 7 has none at all.
  [[ $elasticsearch_version == 7.* ]] || tests="@($tests|stored_streams/*needs_neither_setup*)"
  need_elasticsearch "$elasticsearch_version"
  directory=$("$sandbox" create "$owner")
  say "starting Elasticsearch $elasticsearch_version"
  GPUIDX_OPENSEARCH=$("$sandbox" "$directory" elasticsearch "$elasticsearch_prefix" "$java_home")
  GPUIDX_OPENSEARCH=$GPUIDX_OPENSEARCH run_criterion "$GPUIDX_BUILD/cluster-tests" "$tests" 4
  "$sandbox" "$directory" destroy
}

run_cluster() {
  use_server
  run_criterion "$GPUIDX_BUILD/cluster-tests" '!(stored_*)/*' 4
}

prepare_slurm-24.11() {
  alone 24.11 build_for_24_11
}

run_slurm-24.11() {
  use_slurm_24_11
  run_cluster
}

prepare_asan() {
  make_instrumented asan asan
}

run_asan() {
  with_sanitizer_reports run_criterion "$instrumented/asan/tests" '*' 2
}

# stage_sanitized_plugin NAME: a stage like $GPUIDX_STAGE but for its plugin, for $slurm_source.
stage_sanitized_plugin() {
  local stage=$instrumented/asan/$1
  make_instrumented asan SLURM_SOURCE="$slurm_source" "build/instrumented/asan/$1/lib/slurm/jobcomp_gpuidx.so"
  ln -sfn -t "$stage" "$GPUIDX_STAGE"/{bin,sbin,share}
}

prepare_plugin-asan() {
  stage_sanitized_plugin slurm-installed
  prepare_slurm-24.11
  use_slurm_24_11
  stage_sanitized_plugin slurm-24.11
}

run_plugin_suites() {
  GPUIDX_STAGE=$instrumented/asan/$1 with_sanitizer_reports run_criterion "$GPUIDX_BUILD/cluster-tests" 'plugin_*/*' 4
}

run_plugin-asan() {
  use_server
  # ASan must be slurmctld's first library, and sees exceptions only if C++'s is there from the start.
  GPUIDX_CONTROLLER_PRELOAD="$(g++ -print-file-name=libasan.so) libstdc++.so.6"
  # slurmctld frees little as it ends. Commands such as `sacct -c` load the plugin too, and ASan late.
  export GPUIDX_CONTROLLER_PRELOAD ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0
  run_plugin_suites slurm-installed
  use_slurm_24_11
  part="$part on 24.11" run_plugin_suites slurm-24.11
}

prepare_tsan() {
  make_instrumented tsan tsan
}

run_tsan() {
  use_server
  # Without address randomisation, which gcc 12's runtime cannot take on every kernel.
  run_minimal 4 setarch -R "$instrumented/tsan/tests"
}

prepare_fuzz() {
  make_instrumented fuzz fuzz
}

fuzz() {
  local corpus=$instrumented/corpus/$1
  mkdir -p "$corpus"
  FUZZ_TARGET=$1 "$instrumented/fuzz/tests" -seed=1 -max_total_time="${FUZZ_SECONDS:-2}" -timeout=120 \
    -artifact_prefix="$corpus-" "$corpus" "test/fuzz/seeds/$1" >"$corpus.log" 2>&1 || {
    tail -n 40 "$corpus.log"
    return 1
  }
  echo "$1: $(tail -n 1 "$corpus.log")"
}

run_fuzz() {
  local target
  while read -r target; do check "$target" fuzz "$target"; done < <(grep -ohP '^void fuzz_\K\w+' test/fuzz/*.cpp)
}

prepare_el8() {
  local build=$top/build/el8 libc flags
  need_el8_toolchain
  libc=$el8_prefix/x86_64-conda-linux-gnu/sysroot/lib64
  CXX="ccache $el8_prefix/bin/x86_64-conda-linux-gnu-g++"
  # What comes as headers alone is Debian's.
  mkdir -p "$build/include"
  ln -sfn -t "$build/include" /usr/include/{rapidjson,utf8cpp,slurm,httplib.h}
  flags="-isystem $build/include -isystem $el8_prefix/include"
  # The programs also run on glibc 2.28. Debian's libslurm does not, so its callers are only compiled.
  configure_in "$build" --with-slurm-src="$slurm_source" --without-slurm CXX="$CXX" CPPFLAGS="$flags" \
    LDFLAGS="-Wl,--dynamic-linker=$libc/ld-2.28.so,--disable-new-dtags,-rpath,$libc:$el8_prefix/lib" \
    PKG_CONFIG_PATH="$el8_prefix/lib/pkgconfig" \
    TEST_DEPS_CFLAGS="-I../../test/minimal_runner -ffunction-sections -fdata-sections" \
    TEST_DEPS_LIBS="minimal_runner.o -lstdc++fs -ldl -Wl,--gc-sections" # which drops the proxy, and its need of httplib
  (cd "$build" && $CXX -std=c++17 -I../../test -c -o minimal_runner.o ../../test/minimal_runner/main.cpp)
  also_by_folder='libgpuidx_a gpuidx' build_test_programs "$build" -k all unit-tests src/cluster/libslurm/{controller,database,values}.o
}

run_el8() {
  local program
  for program in gpuidx gpuidx-node; do check "$program starts" "build/el8/$program" --version; done
  run_minimal 2 build/el8/unit-tests
}

prepare_site() {
  test/site/run >"$run_dir/site"
}

run_site() {
  note_results <"$run_dir/site"
}
