doc_DATA = README.md
manualdir = $(docdir)/doc
manual_DATA = \
	%D%/architecture.md \
	%D%/benchmarks.md \
	%D%/commands.md \
	%D%/demo.svg \
	%D%/format.md \
	%D%/import.md \
	%D%/install.md \
	%D%/kibana.md \
	%D%/operate.md \
	%D%/report.md \
	%D%/stores.md \
	%D%/suspects.md \
	%D%/usage.md

man_MANS = gpuidx.1
dist_man_MANS = %D%/man/jobcomp_gpuidx.5 %D%/man/gpuidx-node.8
CLEANFILES += gpuidx.1

gpuidx.1: gpuidx$(EXEEXT) $(srcdir)/doc/man/gpuidx.1.in $(srcdir)/doc/man/commands-to-roff
	$(AM_V_GEN)$(srcdir)/doc/man/commands-to-roff ./gpuidx$(EXEEXT) >$@.commands && \
		sed -e '/^@COMMANDS@$$/{r $@.commands' -e 'd;}' $(srcdir)/doc/man/gpuidx.1.in >$@ && \
		rm $@.commands
