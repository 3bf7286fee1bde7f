# Finds the two separate things that we use of Slurm. Either may be missing.
#   Its source headers, for the plugin:       HAVE_SLURM_SOURCE, SLURM_SOURCE_CPPFLAGS
#   Its public library, for the commands:     HAVE_LIBSLURM, LIBSLURM_CPPFLAGS, LIBSLURM_LIBS
# Either brings spank.h, for the plugin that records steps: HAVE_SPANK
AC_DEFUN([GPUIDX_SLURM], [
AC_ARG_WITH([slurm-src],
  [AS_HELP_STRING([--with-slurm-src=DIR], [source tree of the Slurm that will load the plugin])])
AC_ARG_WITH([slurm-build],
  [AS_HELP_STRING([--with-slurm-build=DIR], [where that tree was configured (default: in place)])],
  [], [with_slurm_build=$with_slurm_src])
AC_ARG_WITH([slurm],
  [AS_HELP_STRING([--with-slurm=PREFIX],
    [where libslurm is installed; --without-slurm builds commands that only read history])])
AC_ARG_WITH([slurm-plugindir],
  [AS_HELP_STRING([--with-slurm-plugindir=DIR], [where the plugin goes (default: LIBDIR/slurm)])],
  [], [with_slurm_plugindir='${libdir}/slurm'])
AC_SUBST([slurmplugindir], [$with_slurm_plugindir])

slurm_plugin_summary="no, it needs --with-slurm-src=DIR"
AS_IF([test -n "$with_slurm_src"], [
  AS_IF([test ! -f "$with_slurm_src/src/slurmctld/slurmctld.h"],
    [AC_MSG_ERROR([$with_slurm_src is not a Slurm source tree])])
  AS_IF([test ! -f "$with_slurm_build/config.h"],
    [AC_MSG_ERROR([$with_slurm_build has no config.h: run Slurm's configure, or give --with-slurm-build])])
  SLURM_CONFIGURE_FLAGS="--with-slurm-src=$with_slurm_src --with-slurm-build=$with_slurm_build"
  SLURM_SOURCE_CPPFLAGS="-isystem $with_slurm_build -isystem $with_slurm_src"
  slurm_plugin_summary="yes, for Slurm $(awk '$[2] == "SLURM_VERSION_STRING" { print $[3] }' "$with_slurm_build/config.h" | tr -d '"')"
])
AC_SUBST([SLURM_SOURCE_CPPFLAGS])
AC_SUBST([SLURM_CONFIGURE_FLAGS], ["$SLURM_CONFIGURE_FLAGS${with_slurm:+ --with-slurm=$with_slurm}"])
AM_CONDITIONAL([HAVE_SLURM_SOURCE], [test -n "$with_slurm_src"])

have_libslurm=no
AS_IF([test "$with_slurm" != no], [
  LIBSLURM_LIBS=-lslurm
  AS_CASE([$with_slurm], [""|yes], [], [
    LIBSLURM_CPPFLAGS="-isystem $with_slurm/include"
    for directory in "$with_slurm/lib64" "$with_slurm/lib"; do
      test -e "$directory/libslurm.so" && LIBSLURM_LIBS="-L$directory -Wl,-rpath,$directory -lslurm"
    done
  ])
  saved_CPPFLAGS=$CPPFLAGS saved_LIBS=$LIBS
  CPPFLAGS="$CPPFLAGS $LIBSLURM_CPPFLAGS" LIBS="$LIBS $LIBSLURM_LIBS"
  AC_MSG_CHECKING([for libslurm])
  AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <slurm/slurm.h>]], [[slurm_api_version();]])],
    [have_libslurm=yes], [LIBSLURM_LIBS=])
  AC_MSG_RESULT([$have_libslurm])
  CPPFLAGS=$saved_CPPFLAGS LIBS=$saved_LIBS
  AS_IF([test -n "$with_slurm" && test $have_libslurm = no],
    [AC_MSG_ERROR([--with-slurm was given, but libslurm or its headers are missing])])
])
AC_SUBST([LIBSLURM_CPPFLAGS])
AC_SUBST([LIBSLURM_LIBS])
AM_CONDITIONAL([HAVE_LIBSLURM], [test $have_libslurm = yes])
AM_CONDITIONAL([HAVE_SPANK], [test -n "$with_slurm_src" || test $have_libslurm = yes])
])
