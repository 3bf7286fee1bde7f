unit_tests_SOURCES +=
