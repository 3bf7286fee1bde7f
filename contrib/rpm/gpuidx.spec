# rpmbuild -tb gpuidx-1.0.0.tar.gz --define 'slurm_src DIR'
# DIR is a configured source tree of the Slurm that will load the plugin; give slurm_build too if
# it was configured elsewhere. Without slurm_src, the plugin's package is left out.
%{!?slurm_build: %global slurm_build %{?slurm_src}}
%{!?_unitdir: %global _unitdir /usr/lib/systemd/system}
%if %{defined slurm_src}
%global slurm_release %(sed -n 's/^.define SLURM_VERSION_STRING "\\([0-9.]*\\).*/\\1/p' %{slurm_build}/config.h)
%endif

Name:           gpuidx
Version:        1.0.0
Release:        1%{?dist}
Summary:        Ask which GPUs every Slurm job held
License:        GPL-2.0-or-later
Source0:        %{name}-%{version}.tar.gz
BuildRequires:  gcc-c++ make pkgconfig
BuildRequires:  fmt-devel libcurl-devel rapidjson-devel utf8cpp-devel zlib-devel
# The second names are OpenHPC's.
BuildRequires:  (slurm-devel or slurm-devel-ohpc)

%description
The gpuidx command answers from the history that the gpuidx plugin keeps: the
GPUs of a job, the jobs of a GPU, GPU time by user or type, cards that make
jobs fail, and GPUs that are held without being used. For login nodes and the
controller.

%package node
Summary:        Record what Slurm jobs do with their GPUs

%description node
An optional daemon that samples each NVIDIA or AMD card and stores the figures
by job, and a SPANK plugin that records steps. For compute nodes that have GPUs.

%if %{defined slurm_src}
%package plugin
Summary:        Slurm job completion plugin that keeps GPU indices
Requires:       (slurm-slurmctld = %{slurm_release} or slurm-slurmctld-ohpc = %{slurm_release})

%description plugin
With JobCompType=jobcomp/gpuidx, slurmctld records every finished job, with its
GPU indices on each node, in Elasticsearch, OpenSearch or a directory. For the
controllers. It fits exactly one release of Slurm.
%endif

%prep
%setup -q

%build
%configure --with-slurm --docdir=%{_docdir}/%{name} \
  %{?slurm_src:--with-slurm-src=%{slurm_src} --with-slurm-build=%{slurm_build}}
%make_build

%install
%make_install systemdunitdir=%{_unitdir}

%files
%license COPYING
%{_docdir}/%{name}
%{_bindir}/gpuidx
%{_datadir}/bash-completion/completions/gpuidx
%dir %{_datadir}/gpuidx
%{_datadir}/gpuidx/curl
%{_datadir}/gpuidx/gpuidx-mail
%{_datadir}/gpuidx/kibana
%{_datadir}/gpuidx/monitoring
%{_mandir}/man1/gpuidx.1*
%{_unitdir}/gpuidx-census.*
%{_unitdir}/gpuidx-metrics.*
%{_unitdir}/gpuidx-serve*
%{_unitdir}/gpuidx-watchdog.*

%files node
%license COPYING
%{_sbindir}/gpuidx-node
%{_libdir}/slurm/spank_gpuidx.so
%dir %{_datadir}/gpuidx
%{_datadir}/gpuidx/gpuidx-job-hook
%{_mandir}/man8/gpuidx-node.8*
%{_unitdir}/gpuidx-node.service

%if %{defined slurm_src}
%files plugin
%license COPYING
%{_libdir}/slurm/jobcomp_gpuidx.so
%{_mandir}/man5/jobcomp_gpuidx.5*
%else
%exclude %{_mandir}/man5/jobcomp_gpuidx.5*
%endif
