# The targets. Each file under am/ adds the sources of one part of the product to them.
ACLOCAL_AMFLAGS = -I m4
ARFLAGS = cr
AM_CPPFLAGS = -I$(srcdir)/src -I$(srcdir)/test $(DEPS_CFLAGS) $(TEST_DEPS_CFLAGS) $(LIBSLURM_CPPFLAGS) \
	-DGPUIDX_SYSCONFDIR='"$(sysconfdir)"' -DGPUIDX_PLUGINDIR='"$(slurmplugindir)"'
AM_CXXFLAGS = -std=c++17 -Wall -Wextra -fPIC -pthread
LDADD = libgpuidx.a $(DEPS_LIBS)

bin_PROGRAMS = gpuidx
sbin_PROGRAMS =
slurmplugin_PROGRAMS =
noinst_LIBRARIES = libgpuidx.a
# Built on request: `make test-programs`, `make benchmarks`.
EXTRA_PROGRAMS = unit-tests cluster-tests
EXTRA_LIBRARIES = libtestsupport.a
TEST_TARGETS = unit-tests cluster-tests
BENCHMARKS =
EXTRA_DIST =
CLEANFILES = $(EXTRA_PROGRAMS) $(EXTRA_LIBRARIES)

# Everything but the programs' own entry points. A program links only the members that it uses.
libgpuidx_a_SOURCES =

gpuidx_SOURCES =
gpuidx_LDADD = $(LDADD) $(LIBSLURM_LIBS)

libtestsupport_a_SOURCES =
TEST_LDADD = libtestsupport.a $(LDADD) $(LIBSLURM_LIBS) $(TEST_DEPS_LIBS)
unit_tests_SOURCES =
unit_tests_LDADD = $(TEST_LDADD)
cluster_tests_SOURCES =
cluster_tests_LDADD = $(TEST_LDADD)

include am/core.am
include am/install.am
include am/delivery.am
include am/stores.am
include am/live.am
include am/report.am
include am/suspects.am
include am/usage.am

.PHONY: test-programs benchmarks
test-programs: all $(TEST_TARGETS)
benchmarks: all $(BENCHMARKS)
