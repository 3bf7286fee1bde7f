unit_tests_SOURCES += \
	%D%/history_parser_test.cpp
