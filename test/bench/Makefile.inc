BENCHMARKS = bench-hangs bench-health bench-node bench-plugin bench-report bench-steps bench-stores bench-suspects bench-usage
EXTRA_PROGRAMS += bench-hangs bench-health bench-node bench-plugin bench-report bench-steps bench-stores bench-suspects bench-usage

bench_hangs_SOURCES = %D%/hangs.cpp
bench_hangs_LDADD = $(TEST_LDADD)
bench_health_SOURCES = %D%/health.cpp %D%/cost.h
bench_health_LDADD = $(TEST_LDADD)
bench_node_SOURCES = %D%/node.cpp
bench_node_LDADD = $(TEST_LDADD)
bench_plugin_SOURCES = %D%/plugin.cpp
bench_plugin_LDADD = $(TEST_LDADD)
bench_report_SOURCES = %D%/report.cpp
bench_report_LDADD = $(TEST_LDADD)
bench_steps_SOURCES = %D%/steps.cpp
bench_steps_LDADD = $(TEST_LDADD)
bench_stores_SOURCES = %D%/stores.cpp %D%/busy_cluster.cpp %D%/busy_cluster.h %D%/cost.h
bench_stores_LDADD = $(TEST_LDADD)
bench_suspects_SOURCES = \
	%D%/suspects/habit_workload.cpp \
	%D%/suspects/main.cpp \
	%D%/suspects/node_witness.cpp \
	%D%/suspects/node_witness.h \
	%D%/suspects/queue_workload.cpp \
	%D%/suspects/world.cpp \
	%D%/suspects/world.h
bench_usage_SOURCES = %D%/usage.cpp %D%/busy_cluster.cpp %D%/busy_cluster.h %D%/cost.h
bench_usage_LDADD = $(TEST_LDADD)
