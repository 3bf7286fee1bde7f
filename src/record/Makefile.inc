libgpuidx_a_SOURCES += \
	%D%/allocation.cpp \
	%D%/allocation.h \
	%D%/card.cpp \
	%D%/card.h \
	%D%/census.cpp \
	%D%/census.h \
	%D%/delivery_status.cpp \
	%D%/delivery_status.h \
	%D%/gpu.cpp \
	%D%/gpu.h \
	%D%/gpu_time.h \
	%D%/health.cpp \
	%D%/health.h \
	%D%/record.cpp \
	%D%/record.h \
	%D%/run.cpp \
	%D%/run.h \
	%D%/run_filter.cpp \
	%D%/run_filter.h \
	%D%/run_json.cpp \
	%D%/run_json.h \
	%D%/step.cpp \
	%D%/step.h \
	%D%/usage.cpp \
	%D%/usage.h
