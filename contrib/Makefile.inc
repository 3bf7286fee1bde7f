systemdunitdir = $(prefix)/lib/systemd/system
dist_systemdunit_DATA = \
	%D%/systemd/gpuidx-census.service \
	%D%/systemd/gpuidx-census.timer \
	%D%/systemd/gpuidx-metrics.service \
	%D%/systemd/gpuidx-metrics.timer \
	%D%/systemd/gpuidx-node.service \
	%D%/systemd/gpuidx-serve.socket \
	%D%/systemd/gpuidx-serve@.service \
	%D%/systemd/gpuidx-watchdog.service \
	%D%/systemd/gpuidx-watchdog.timer

dist_pkgdata_SCRIPTS = %D%/node/gpuidx-job-hook %D%/mail/gpuidx-mail

monitoringdir = $(pkgdatadir)/monitoring
dist_monitoring_DATA = %D%/grafana/gpuidx.json %D%/prometheus/gpuidx.rules.yml

bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = %D%/completion/gpuidx

kibanadir = $(pkgdatadir)/kibana
kibana_DATA = %D%/kibana/README.md %D%/kibana/gpuidx.ndjson

recipedir = $(pkgdatadir)/curl
recipe_DATA = %D%/curl/README.md %D%/curl/search.sh
recipe_SCRIPTS = \
	%D%/curl/common-gpus \
	%D%/curl/delivery \
	%D%/curl/gpu-failures \
	%D%/curl/gpu-health \
	%D%/curl/gpu-history \
	%D%/curl/gpu-seconds \
	%D%/curl/idle-jobs \
	%D%/curl/job-gpus \
	%D%/curl/job-steps \
	%D%/curl/job-usage \
	%D%/curl/node-capacity \
	%D%/curl/stored-jobs \
	%D%/curl/who-now \
	%D%/curl/who-then
