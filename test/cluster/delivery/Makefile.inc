cluster_tests_SOURCES += \
	%D%/delivery_controller_test.cpp \
	%D%/delivery_faults_test.cpp \
	%D%/found_by_gpu_test.cpp \
	%D%/full_disk_test.cpp \
	%D%/stored_coverage_test.cpp \
	%D%/switch_test.cpp
