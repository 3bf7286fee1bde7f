cluster_tests_SOURCES += \
	%D%/check_test.cpp \
	%D%/manual_test.cpp \
	%D%/no_consume_test.cpp \
	%D%/privacy_test.cpp \
	%D%/recipes_test.cpp \
	%D%/report_cluster_test.cpp \
	%D%/report_test.cpp \
	%D%/stored_cards_test.cpp \
	%D%/stored_figures_test.cpp \
	%D%/stored_fleet_test.cpp \
	%D%/stored_job_page_test.cpp \
	%D%/stored_jobs_test.cpp \
	%D%/stored_limits_test.cpp \
	%D%/stored_month_test.cpp \
	%D%/stored_steps_test.cpp \
	%D%/stored_unknown_test.cpp \
	%D%/stored_versions_test.cpp \
	%D%/suspects_test.cpp \
	%D%/usage_test.cpp \
	%D%/watchdog_test.cpp

if HAVE_LIBSLURM
cluster_tests_SOURCES += \
	%D%/adoption_test.cpp \
	%D%/drain_test.cpp \
	%D%/idle_loop_test.cpp \
	%D%/live_test.cpp \
	%D%/live_unknown_test.cpp \
	%D%/slurmdbd_test.cpp
endif
