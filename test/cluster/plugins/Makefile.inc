cluster_tests_SOURCES += \
	%D%/forward_test.cpp \
	%D%/plugin_gpus_test.cpp \
	%D%/plugin_input_test.cpp \
	%D%/plugin_privacy_test.cpp \
	%D%/plugin_runs_test.cpp

# The plugin as if its headers had a vendor's extra member in the middle of a job.
EXTRA_PROGRAMS += mismatched_plugin.so
if HAVE_SLURM_SOURCE
TEST_TARGETS += mismatched_plugin.so
endif
mismatched_plugin_so_SOURCES = $(jobcomp_gpuidx_so_SOURCES)
mismatched_plugin_so_CPPFLAGS = $(jobcomp_gpuidx_so_CPPFLAGS) '-Dbest_switch=best_switch, vendors_own[64]'
mismatched_plugin_so_LDFLAGS = $(jobcomp_gpuidx_so_LDFLAGS)
