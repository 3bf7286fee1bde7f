libgpuidx_a_SOURCES += \
	%D%/card_page.cpp \
	%D%/card_page.h \
	%D%/cards.cpp \
	%D%/cards.h \
	%D%/census_records.cpp \
	%D%/census_records.h \
	%D%/coverage.cpp \
	%D%/coverage.h \
	%D%/delivery_health.cpp \
	%D%/delivery_health.h \
	%D%/health_records.cpp \
	%D%/health_records.h \
	%D%/holder_map.cpp \
	%D%/holder_map.h \
	%D%/past_holders.cpp \
	%D%/past_holders.h \
	%D%/report.cpp \
	%D%/report.h \
	%D%/runs.cpp \
	%D%/runs.h \
	%D%/steps.cpp \
	%D%/steps.h \
	%D%/suspect_search.cpp \
	%D%/suspect_search.h \
	%D%/usage_records.cpp \
	%D%/usage_records.h
