cluster_tests_SOURCES += \
	%D%/collector_test.cpp \
	%D%/health_test.cpp \
	%D%/steps_test.cpp \
	%D%/training_test.cpp
