dnl The packages, --version and the man pages all take the version from here.
AC_INIT([gpuidx], [2.0.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_SRCDIR([src/record/run.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CXX
AC_LANG([C++])
AM_PROG_AR
AC_PROG_RANLIB
AC_SYS_LARGEFILE

PKG_CHECK_MODULES([DEPS], [libcurl >= 7.61 zlib fmt >= 6.2 RapidJSON])
AC_CHECK_HEADER([utf8cpp/utf8.h], [],
  [AC_MSG_ERROR([utfcpp is missing: libutfcpp-dev on Debian, utf8cpp-devel on RHEL])])
PKG_CHECK_MODULES([TEST_DEPS], [criterion cpp-httplib], [],
  [AC_MSG_NOTICE([Criterion or cpp-httplib is missing, so the tests cannot be built])])

GPUIDX_SLURM

AC_CONFIG_FILES([Makefile gpuidx.spec:contrib/rpm/gpuidx.spec.in])
AC_OUTPUT

AC_MSG_NOTICE([plugin for slurmctld: $slurm_plugin_summary])
AC_MSG_NOTICE([running jobs and accounting through libslurm: $have_libslurm])
