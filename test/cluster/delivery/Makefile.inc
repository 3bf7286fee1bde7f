cluster_tests_SOURCES += \
	%D%/delivery_controller_test.cpp \
	%D%/delivery_faults_test.cpp \
	%D%/switch_test.cpp
