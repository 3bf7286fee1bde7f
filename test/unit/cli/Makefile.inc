unit_tests_SOURCES += \
	%D%/calendar_test.cpp \
	%D%/filters_test.cpp \
	%D%/suspect_options_test.cpp \
	%D%/table_test.cpp
