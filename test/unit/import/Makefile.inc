unit_tests_SOURCES += \
	%D%/formats_property_test.cpp \
	%D%/formats_test.cpp \
	%D%/history_parser_test.cpp \
	%D%/parsed_history.h
