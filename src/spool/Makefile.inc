libgpuidx_a_SOURCES += \
	%D%/environment.h \
	%D%/framing.cpp \
	%D%/framing.h \
	%D%/losses.cpp \
	%D%/losses.h \
	%D%/queue_reader.cpp \
	%D%/queue_reader.h \
	%D%/queue_writer.cpp \
	%D%/queue_writer.h \
	%D%/segment.cpp \
	%D%/segment.h \
	%D%/set_aside.cpp \
	%D%/set_aside.h \
	%D%/spool.cpp \
	%D%/spool.h \
	%D%/spool_writer.cpp \
	%D%/spool_writer.h
