cluster_tests_SOURCES += \
	%D%/collector_test.cpp
