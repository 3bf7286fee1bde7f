unit_tests_SOURCES += \
	%D%/fake_environment.cpp \
	%D%/fake_environment.h \
	%D%/queue_test.cpp
