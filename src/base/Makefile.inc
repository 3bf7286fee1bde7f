libgpuidx_a_SOURCES += \
	%D%/error.cpp \
	%D%/error.h \
	%D%/fault_log.cpp \
	%D%/fault_log.h \
	%D%/file.cpp \
	%D%/file.h \
	%D%/host_list.cpp \
	%D%/host_list.h \
	%D%/index_list.cpp \
	%D%/index_list.h \
	%D%/json.h \
	%D%/json_read.cpp \
	%D%/json_write.cpp \
	%D%/local_time.cpp \
	%D%/local_time.h \
	%D%/options.cpp \
	%D%/options.h \
	%D%/settings.cpp \
	%D%/settings.h \
	%D%/subprocess.cpp \
	%D%/subprocess.h \
	%D%/text.cpp \
	%D%/text.h \
	%D%/utc.cpp \
	%D%/utc.h \
	%D%/warnings.cpp \
	%D%/warnings.h
