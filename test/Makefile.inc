# Built on request: `make test-programs`, `make benchmarks`.
EXTRA_PROGRAMS = unit-tests cluster-tests
EXTRA_LIBRARIES = libtestsupport.a
TEST_TARGETS = unit-tests cluster-tests
CLEANFILES += $(EXTRA_PROGRAMS) $(EXTRA_LIBRARIES)

TEST_LDADD = libtestsupport.a $(LDADD) $(LIBSLURM_LIBS) -lresolv $(TEST_DEPS_LIBS)
unit_tests_SOURCES =
unit_tests_LDADD = $(TEST_LDADD)
cluster_tests_SOURCES = %D%/cluster/sandbox_test.cpp
cluster_tests_LDADD = $(TEST_LDADD)

include %D%/bench/Makefile.inc
include %D%/cluster/cli/Makefile.inc
include %D%/cluster/delivery/Makefile.inc
include %D%/cluster/import/Makefile.inc
include %D%/cluster/node/Makefile.inc
include %D%/cluster/plugins/Makefile.inc
include %D%/cluster/store/Makefile.inc
include %D%/support/Makefile.inc
include %D%/unit/analysis/Makefile.inc
include %D%/unit/base/Makefile.inc
include %D%/unit/cli/Makefile.inc
include %D%/unit/cluster/Makefile.inc
include %D%/unit/delivery/Makefile.inc
include %D%/unit/import/Makefile.inc
include %D%/unit/node/Makefile.inc
include %D%/unit/plugins/Makefile.inc
include %D%/unit/query/Makefile.inc
include %D%/unit/record/Makefile.inc
include %D%/unit/spool/Makefile.inc
include %D%/unit/store/Makefile.inc

.PHONY: test-programs benchmarks
test-programs: all $(TEST_TARGETS)
benchmarks: all $(BENCHMARKS)

# What needs no server; test/run has the rest.
check-local: unit-tests$(EXEEXT)
	GPUIDX_SOURCE=$(abs_srcdir) ./unit-tests$(EXEEXT)

# A build in the source tree leaves its objects among the tests.
dist-hook:
	find $(distdir)/test \( -name '*.o' -o -name .deps -o -name .dirstamp \) -prune -exec rm -rf {} +
