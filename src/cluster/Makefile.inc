libgpuidx_a_SOURCES += \
	%D%/accounting.cpp \
	%D%/accounting.h \
	%D%/card_hold.cpp \
	%D%/card_hold.h \
	%D%/controller_view.cpp \
	%D%/controller_view.h \
	%D%/gres_text.cpp \
	%D%/gres_text.h \
	%D%/hold_terms.cpp \
	%D%/libslurm/libslurm.h \
	%D%/live.cpp \
	%D%/live.h \
	%D%/site_config.cpp \
	%D%/site_config.h \
	%D%/site_privacy.cpp \
	%D%/slurm_conf.cpp \
	%D%/slurm_conf.h \
	%D%/viewer.cpp \
	%D%/viewer.h

if HAVE_LIBSLURM
libgpuidx_a_SOURCES += \
	%D%/libslurm/controller.cpp \
	%D%/libslurm/database.cpp \
	%D%/libslurm/releases.h \
	%D%/libslurm/values.cpp \
	%D%/libslurm/values.h
else
libgpuidx_a_SOURCES += %D%/libslurm/absent.cpp
endif
