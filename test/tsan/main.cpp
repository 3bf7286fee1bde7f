// Runs the test that is named, or lists them all.

#include "tsan/criterion/criterion.h"

int main(int argc, char** argv) {
  if (argc > 1) {
    registered_tests.at(argv[1])();
    return 0;
  }
  for (const auto& test : registered_tests) std::puts(test.first.c_str());
}
