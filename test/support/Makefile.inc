libtestsupport_a_SOURCES = \
	%D%/accounting.cpp \
	%D%/accounting.h \
	%D%/check.cpp \
	%D%/check.h \
	%D%/cluster.cpp \
	%D%/cluster.h \
	%D%/collector_cluster.h \
	%D%/delivered.cpp \
	%D%/delivered.h \
	%D%/fleet.cpp \
	%D%/fleet.h \
	%D%/live.h \
	%D%/odd_history.cpp \
	%D%/odd_history.h \
	%D%/proxy.cpp \
	%D%/proxy.h \
	%D%/runs.cpp \
	%D%/runs.h \
	%D%/shell.cpp \
	%D%/shell.h \
	%D%/store_oracle.cpp \
	%D%/store_oracle.h \
	%D%/training.h
