cluster_tests_SOURCES += \
	%D%/owner_test.cpp \
	%D%/roles_test.cpp \
	%D%/stored_copies_test.cpp \
	%D%/stored_kinds_test.cpp \
	%D%/stored_reader_faults_test.cpp \
	%D%/stored_reader_test.cpp \
	%D%/stored_refusals_test.cpp \
	%D%/stored_releases_test.cpp \
	%D%/stored_retention_test.cpp \
	%D%/stored_setup_test.cpp \
	%D%/tls_test.cpp
