cluster_tests_SOURCES += \
	%D%/slurm_formats_test.cpp \
	%D%/stored_export_test.cpp \
	%D%/stored_formats_test.cpp \
	%D%/stored_import_test.cpp \
	%D%/stored_recovery_test.cpp
