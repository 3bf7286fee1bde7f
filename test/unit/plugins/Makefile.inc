unit_tests_SOURCES += \
	%D%/admin_comment_test.cpp \
	%D%/spool_line_test.cpp
