# What needs no header of Slurm's.
libgpuidx_a_SOURCES += \
	%D%/admin_comment.cpp \
	%D%/admin_comment.h \
	%D%/resize_memory.cpp \
	%D%/resize_memory.h \
	%D%/spool_line.h
EXTRA_DIST += %D%/exports.map

if HAVE_SLURM_SOURCE
slurmplugin_PROGRAMS = jobcomp_gpuidx.so
endif
jobcomp_gpuidx_so_SOURCES = \
	%D%/forward.cpp \
	%D%/forward.h \
	%D%/jobcomp_gpuidx.cpp \
	%D%/read_gpus.cpp \
	%D%/read_job.cpp \
	%D%/read_job.h \
	%D%/recorder.cpp \
	%D%/recorder.h \
	%D%/slurm_api.h
jobcomp_gpuidx_so_CPPFLAGS = -I$(srcdir)/src $(SLURM_SOURCE_CPPFLAGS) $(DEPS_CFLAGS)
# No libslurm: the host resolves Slurm's symbols. nodelete keeps the code of a thread that was left
# behind in a stuck lookup from being unmapped under it. gc-sections leaves out what never runs there.
jobcomp_gpuidx_so_LDFLAGS = -shared -Wl,-z,nodelete,--gc-sections -Wl,--version-script=$(srcdir)/%D%/exports.map
