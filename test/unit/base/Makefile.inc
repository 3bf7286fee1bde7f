unit_tests_SOURCES += \
	%D%/host_list_test.cpp \
	%D%/json_test.cpp \
	%D%/local_time_test.cpp \
	%D%/options_test.cpp \
	%D%/private_data_test.cpp \
	%D%/subprocess_test.cpp \
	%D%/text_test.cpp
