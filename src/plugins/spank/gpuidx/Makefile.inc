EXTRA_DIST += %D%/exports.map

spankdir = $(slurmplugindir)
if HAVE_SPANK
spank_PROGRAMS = spank_gpuidx.so
endif
spank_gpuidx_so_SOURCES = \
	%D%/gpu_set.h \
	%D%/node_files.cpp \
	%D%/node_files.h \
	%D%/spank_gpuidx.cpp
spank_gpuidx_so_CPPFLAGS = -I$(srcdir)/src $(SLURM_SOURCE_CPPFLAGS) $(LIBSLURM_CPPFLAGS)
# It uses the C library alone: to load C++'s would cost every step a millisecond.
spank_gpuidx_so_CXXFLAGS = $(AM_CXXFLAGS) -fno-exceptions
spank_gpuidx_so_LDADD =
spank_gpuidx_so_LDFLAGS = -shared -Wl,--as-needed -Wl,--version-script=$(srcdir)/%D%/exports.map
