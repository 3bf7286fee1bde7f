unit_tests_SOURCES += \
	%D%/card_queries_test.cpp \
	%D%/holder_map_test.cpp \
	%D%/private_view_test.cpp
