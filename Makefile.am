# Each folder lists its own files, in its Makefile.inc.
ACLOCAL_AMFLAGS = -I m4
ARFLAGS = cr
AM_CPPFLAGS = -I$(srcdir)/src -I$(srcdir)/test $(DEPS_CFLAGS) $(TEST_DEPS_CFLAGS) $(LIBSLURM_CPPFLAGS) \
	-DGPUIDX_SYSCONFDIR='"$(sysconfdir)"' -DGPUIDX_PLUGINDIR='"$(slurmplugindir)"'
# The scheduler's hook runs with cold caches, where the jumps of the PLT are a twentieth of its time.
AM_CXXFLAGS = -std=c++17 -Wall -Wextra -fPIC -fno-plt -pthread -ffunction-sections -fdata-sections
AM_DISTCHECK_CONFIGURE_FLAGS = $(SLURM_CONFIGURE_FLAGS)
LDADD = libgpuidx.a $(DEPS_LIBS)
EXTRA_DIST = .ci .clang-format .clang-tidy CONTRIBUTING.md NEWS.md README.md contrib debian doc \
	gpuidx.spec test
CLEANFILES =

# Everything but the programs' own entry points. A program links only the members that it uses.
noinst_LIBRARIES = libgpuidx.a
libgpuidx_a_SOURCES =

include src/base/Makefile.inc
include src/record/Makefile.inc
include src/spool/Makefile.inc
include src/store/Makefile.inc
include src/delivery/Makefile.inc
include src/cluster/Makefile.inc
include src/analysis/Makefile.inc
include src/query/Makefile.inc
include src/import/Makefile.inc
include src/cli/Makefile.inc
include src/node/Makefile.inc
include src/plugins/jobcomp/gpuidx/Makefile.inc
include src/plugins/spank/gpuidx/Makefile.inc
include contrib/Makefile.inc
include doc/Makefile.inc
include test/Makefile.inc
