cluster_tests_SOURCES += \
	%D%/stored_export_test.cpp \
	%D%/stored_import_test.cpp
