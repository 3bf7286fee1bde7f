// Runs the test that is named, or lists them all.

#include "minimal_runner/criterion/criterion.h"

// The tests' HTTP server is not instrumented, so the guards of its static tables go unseen.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" const char* __tsan_default_suppressions() { return "race:libcpp-httplib.so\n"; }

int main(int argc, char** argv) {
  if (argc > 1) {
    const RegisteredTest& test = registered_tests.at(argv[1]);
    if (test.options.init != nullptr) test.options.init();
    test.body();
    return 0;
  }
  for (const auto& test : registered_tests) std::puts(test.first.c_str());
}
