doc_DATA = CONTRIBUTING.md NEWS.md README.md
manualdir = $(docdir)/doc
manual_DATA = \
	%D%/architecture.md \
	%D%/benchmarks.md \
	%D%/demo.svg \
	%D%/drain.md \
	%D%/format.md \
	%D%/glossary.md \
	%D%/health.md \
	%D%/idle.md \
	%D%/import.md \
	%D%/install.md \
	%D%/job.md \
	%D%/kibana.md \
	%D%/operate.md \
	%D%/privacy.md \
	%D%/report.md \
	%D%/researchers.md \
	%D%/runbook.md \
	%D%/stores.md \
	%D%/testing.md

referencedir = $(manualdir)/reference
reference_DATA = \
	%D%/reference/collector.md \
	%D%/reference/commands.md \
	%D%/reference/conventions.md \
	%D%/reference/delivery.md \
	%D%/reference/events.md \
	%D%/reference/import.md \
	%D%/reference/output.md \
	%D%/reference/roles.md \
	%D%/reference/stores.md \
	%D%/reference/watchdog.md

internalsdir = $(manualdir)/internals
internals_DATA = \
	%D%/internals/directory-index.md \
	%D%/internals/drain.md \
	%D%/internals/hangs.md \
	%D%/internals/run-ids.md \
	%D%/internals/spool.md \
	%D%/internals/sums.md \
	%D%/internals/suspects.md \
	%D%/internals/verdicts.md

man_MANS = gpuidx.1 jobcomp_gpuidx.5 gpuidx-node.8
CLEANFILES += $(man_MANS)

gpuidx.1: %D%/man/gpuidx.1.in
jobcomp_gpuidx.5: %D%/man/jobcomp_gpuidx.5.in
gpuidx-node.8: %D%/man/gpuidx-node.8.in
$(man_MANS): gpuidx$(EXEEXT) gpuidx-node$(EXEEXT) %D%/man/make-page
	$(AM_V_GEN)$(srcdir)/%D%/man/make-page $(srcdir)/%D%/man/$@.in >$@.new && mv $@.new $@
