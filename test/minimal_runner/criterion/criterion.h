#pragma once

// The little of Criterion that our tests use, for where its own runner does not start: it maps
// memory at addresses that ThreadSanitizer reserves, and Debian builds it for a later glibc than
// RHEL 8's.

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

struct TestOptions {
  void (*init)();
};

struct RegisteredTest {
  void (*body)();
  TestOptions options;
};

inline std::map<std::string, RegisteredTest> registered_tests;

#define Test(suite, name, ...)                                                                   \
  static void suite##_##name();                                                                  \
  static const auto suite##_##name##_entry =                                                     \
      registered_tests.emplace(#suite "/" #name, RegisteredTest{suite##_##name, {__VA_ARGS__}}); \
  static void suite##_##name()

#define cr_assert_fail(...) (std::fprintf(stderr, __VA_ARGS__), std::_Exit(1))
