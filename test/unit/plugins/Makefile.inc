unit_tests_SOURCES += \
	%D%/admin_comment_test.cpp
