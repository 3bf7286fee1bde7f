unit_tests_SOURCES += \
	%D%/card_queries_test.cpp \
	%D%/coverage_test.cpp \
	%D%/delivery_health_test.cpp \
	%D%/holder_map_test.cpp \
	%D%/job_actions_test.cpp \
	%D%/past_holders_test.cpp \
	%D%/private_view_test.cpp \
	%D%/report_test.cpp \
	%D%/runs_test.cpp \
	%D%/steps_test.cpp \
	%D%/stored_query.h \
	%D%/usage_pieces_test.cpp
