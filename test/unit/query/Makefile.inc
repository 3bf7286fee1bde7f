unit_tests_SOURCES += \
	%D%/holder_map_test.cpp
