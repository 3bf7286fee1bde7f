bin_PROGRAMS = gpuidx
gpuidx_LDADD = $(LDADD) $(LIBSLURM_LIBS) -lresolv
# Not in the library, from which the linker would take none: nothing refers to a command.
gpuidx_SOURCES = \
	%D%/commands/card.cpp \
	%D%/commands/census.cpp \
	%D%/commands/check.cpp \
	%D%/commands/common.cpp \
	%D%/commands/drain.cpp \
	%D%/commands/export.cpp \
	%D%/commands/forget.cpp \
	%D%/commands/health.cpp \
	%D%/commands/idle.cpp \
	%D%/commands/import.cpp \
	%D%/commands/job.cpp \
	%D%/commands/jobs.cpp \
	%D%/commands/metrics.cpp \
	%D%/commands/prune.cpp \
	%D%/commands/report.cpp \
	%D%/commands/resume.cpp \
	%D%/commands/serve.cpp \
	%D%/commands/setup.cpp \
	%D%/commands/status.cpp \
	%D%/commands/suspects.cpp \
	%D%/commands/usage.cpp \
	%D%/commands/verify.cpp \
	%D%/commands/watchdog.cpp \
	%D%/commands/who.cpp \
	%D%/main.cpp

libgpuidx_a_SOURCES += \
	%D%/acting.h \
	%D%/command.h \
	%D%/filters.cpp \
	%D%/filters.h \
	%D%/health/past.cpp \
	%D%/health/present.cpp \
	%D%/health/views.h \
	%D%/help.cpp \
	%D%/help.h \
	%D%/job/findings.cpp \
	%D%/job/findings.h \
	%D%/job/page.cpp \
	%D%/job/page.h \
	%D%/job/use.cpp \
	%D%/job/use.h \
	%D%/kibana/fields.cpp \
	%D%/kibana/objects.cpp \
	%D%/kibana/objects.h \
	%D%/output/html.cpp \
	%D%/output/html.h \
	%D%/output/table.cpp \
	%D%/output/table.h \
	%D%/output/watch.cpp \
	%D%/output/watch.h \
	%D%/report/answers.cpp \
	%D%/report/calendar.cpp \
	%D%/report/columns.cpp \
	%D%/report/columns.h \
	%D%/report/maps.cpp \
	%D%/report/measures.cpp \
	%D%/report/page.cpp \
	%D%/report/page.h \
	%D%/sender_health.cpp \
	%D%/sender_health.h \
	%D%/service.cpp \
	%D%/service.h \
	%D%/suspects/explanation.cpp \
	%D%/suspects/repairs.cpp \
	%D%/suspects/repairs.h \
	%D%/suspects/words.cpp \
	%D%/suspects/words.h \
	%D%/views/advice.cpp \
	%D%/views/drain.cpp \
	%D%/views/drain.h \
	%D%/views/idle_mail.cpp \
	%D%/views/idle_mail.h \
	%D%/views/job_fields.cpp \
	%D%/views/job_fields.h \
	%D%/views/setup_plan.cpp \
	%D%/views/setup_plan.h \
	%D%/views/usage_text.cpp \
	%D%/views/usage_text.h \
	%D%/views/who_output.cpp \
	%D%/views/who_output.h \
	%D%/watchdog/carry_out.cpp \
	%D%/watchdog/look.cpp \
	%D%/watchdog/round.h
