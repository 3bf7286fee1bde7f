unit_tests_SOURCES += \
	%D%/accounting_test.cpp \
	%D%/controller_view_test.cpp \
	%D%/gres_text_test.cpp \
	%D%/site_config_test.cpp \
	%D%/slurm_conf_test.cpp

if HAVE_LIBSLURM
unit_tests_SOURCES += %D%/libslurm_parsers_test.cpp
endif
