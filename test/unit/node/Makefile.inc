unit_tests_SOURCES += \
	%D%/amdgpu_test.cpp \
	%D%/card_mapping_test.cpp \
	%D%/health_watch_test.cpp \
	%D%/holds_test.cpp \
	%D%/kernel_log_test.cpp \
	%D%/processes_test.cpp \
	%D%/step_files_test.cpp \
	%D%/tracker_test.cpp \
	%D%/workers_test.cpp
