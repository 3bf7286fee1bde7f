unit_tests_SOURCES += \
	%D%/queue_test.cpp
