libgpuidx_a_SOURCES += \
	%D%/delivery.cpp \
	%D%/delivery.h \
	%D%/owner_names.cpp \
	%D%/owner_names.h \
	%D%/plugin_options.cpp \
	%D%/plugin_options.h \
	%D%/queue_sender.cpp \
	%D%/queue_sender.h \
	%D%/status_publisher.cpp \
	%D%/status_publisher.h \
	%D%/stock_backlog.cpp \
	%D%/stock_backlog.h \
	%D%/store_access.cpp \
	%D%/store_access.h \
	%D%/store_coverage.cpp \
	%D%/store_coverage.h
