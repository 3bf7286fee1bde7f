unit_tests_SOURCES += \
	%D%/card_mapping_test.cpp \
	%D%/holds_test.cpp \
	%D%/tracker_test.cpp
