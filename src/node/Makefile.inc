sbin_PROGRAMS = gpuidx-node
gpuidx_node_SOURCES = %D%/main.cpp
gpuidx_node_LDADD = $(LDADD) -ldl

libgpuidx_a_SOURCES += \
	%D%/amdgpu.cpp \
	%D%/best_effort.h \
	%D%/card_mapping.cpp \
	%D%/card_mapping.h \
	%D%/card_search.cpp \
	%D%/collector.cpp \
	%D%/collector.h \
	%D%/device.h \
	%D%/health_watch.cpp \
	%D%/health_watch.h \
	%D%/holds.cpp \
	%D%/holds.h \
	%D%/kernel_log.cpp \
	%D%/kernel_log.h \
	%D%/nvml.cpp \
	%D%/nvml_abi.h \
	%D%/outbox.cpp \
	%D%/outbox.h \
	%D%/poller.cpp \
	%D%/poller.h \
	%D%/process_exits.cpp \
	%D%/process_exits.h \
	%D%/processes.cpp \
	%D%/processes.h \
	%D%/report_files.cpp \
	%D%/settings.cpp \
	%D%/settings.h \
	%D%/slurmd_listing.cpp \
	%D%/slurmd_listing.h \
	%D%/step_files.h \
	%D%/step_folder.cpp \
	%D%/step_relay.cpp \
	%D%/step_relay.h \
	%D%/tracker.cpp \
	%D%/tracker.h \
	%D%/usage_accumulator.cpp \
	%D%/workers.cpp \
	%D%/workers.h
