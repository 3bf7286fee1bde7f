unit_tests_SOURCES += \
	%D%/directory/directory_test.cpp \
	%D%/directory/format_1_test.cpp \
	%D%/directory/index_test.cpp \
	%D%/directory/store_root_test.cpp \
	%D%/elastic/address_test.cpp \
	%D%/elastic/bulk_reply_test.cpp \
	%D%/elastic/credentials_test.cpp \
	%D%/elastic/documents_test.cpp
