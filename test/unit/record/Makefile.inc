unit_tests_SOURCES += \
	%D%/dimensions_test.cpp \
	%D%/gpu_test.cpp \
	%D%/run_filter_test.cpp \
	%D%/run_json_test.cpp
