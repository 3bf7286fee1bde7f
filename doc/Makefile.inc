doc_DATA = CONTRIBUTING.md NEWS.md README.md
manualdir = $(docdir)/doc
manual_DATA = \
	%D%/architecture.md \
	%D%/benchmarks.md \
	%D%/commands.md \
	%D%/demo.svg \
	%D%/format.md \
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
	%D%/steps.md \
	%D%/stores.md \
	%D%/suspects.md \
	%D%/testing.md \
	%D%/usage.md

internalsdir = $(manualdir)/internals
internals_DATA = \
	%D%/internals/directory-index.md \
	%D%/internals/hangs.md \
	%D%/internals/run-ids.md \
	%D%/internals/spool.md \
	%D%/internals/suspects.md \
	%D%/internals/sums.md

man_MANS = gpuidx.1 jobcomp_gpuidx.5 gpuidx-node.8
CLEANFILES += $(man_MANS)

gpuidx.1: %D%/man/gpuidx.1.in
jobcomp_gpuidx.5: %D%/man/jobcomp_gpuidx.5.in
gpuidx-node.8: %D%/man/gpuidx-node.8.in
$(man_MANS): gpuidx$(EXEEXT) gpuidx-node$(EXEEXT) %D%/man/make-page
	$(AM_V_GEN)$(srcdir)/%D%/man/make-page $(srcdir)/%D%/man/$@.in >$@.new && mv $@.new $@
