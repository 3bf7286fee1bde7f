unit_tests_SOURCES += \
	%D%/delivery_test.cpp \
	%D%/queue_sender_test.cpp \
	%D%/status_test.cpp \
	%D%/store_coverage_test.cpp
