libgpuidx_a_SOURCES += \
	%D%/history_parser.cpp \
	%D%/history_parser.h \
	%D%/importer.cpp \
	%D%/importer.h \
	%D%/lines.cpp \
	%D%/lines.h \
	%D%/sacct_columns.cpp \
	%D%/sacct_columns.h \
	%D%/sacct_row.cpp \
	%D%/sacct_row.h \
	%D%/sacct_times.cpp \
	%D%/sacct_times.h
