unit_tests_SOURCES += \
	%D%/allocation_time_test.cpp \
	%D%/card_history_test.cpp \
	%D%/census_changes_test.cpp \
	%D%/hangs_test.cpp \
	%D%/health_test.cpp \
	%D%/idleness_test.cpp \
	%D%/report_rows_test.cpp \
	%D%/suspects/parts_test.cpp \
	%D%/suspects/ranking_test.cpp \
	%D%/watchdog_test.cpp
