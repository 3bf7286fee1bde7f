# shellcheck shell=bash disable=SC2154
# The Slurm actions of ./sandbox, which sets $dir and $here.

use_cluster() {
  # shellcheck source=/dev/null
  . "$dir/env"
}

write_node_scripts() {
  local script
  mkdir "$dir/prolog.d" "$dir/epilog.d"
  for script in prolog epilog; do
    {
      echo '#!/bin/sh'
      [[ $script == epilog ]] ||
        echo "echo \"\$SLURM_JOB_ID \${SLURM_JOB_RESTART_COUNT:-0} \$SLURMD_NODENAME \$SLURM_JOB_GPUS\" >>$dir/prolog.log"
      echo "for script in $dir/$script.d/*; do [ ! -x \"\$script\" ] || \"\$script\" || exit; done"
    } >"$dir/$script"
    chmod 755 "$dir/$script"
  done
  touch "$dir/prolog.log"
}

slurm() {
  local user plugins
  user=$(id -un)
  plugins=${GPUIDX_SLURM_PREFIX:+$GPUIDX_SLURM_PREFIX/lib/slurm}
  [[ -n $plugins ]] || plugins=$(dirname /usr/lib/*/slurm-wlm/select_cons_tres.so)
  mkdir "$dir/state" "$dir/spool" "$dir/dev" "$dir/munge" "$dir/plugins"
  mkdir -m 1777 "$dir/work"
  cc -shared -fPIC -o "$dir/preload.so" "$here/loopback.c" "$here/wakeups.c"
  write_node_scripts
  cat >"$dir/env" <<EOT
export SLURM_CONF=$dir/slurm.conf LD_PRELOAD=$dir/preload.so GPUIDX_SANDBOX=$dir GPUIDX_JOBS_DIR=$dir/jobs
export PATH=$(printf %q "$GPUIDX_STAGE/bin:$GPUIDX_STAGE/sbin:$PATH") GPUIDX_CONF=/dev/null
unset GPUIDX_STORE SLURM_JOB_ID SLURM_JOBID SLURM_CLUSTERS SBATCH_PARTITION SBATCH_ACCOUNT
EOT
  cat >"$dir/slurm.conf" <<EOT
ClusterName=lab
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=$(port)
SlurmUser=$user
SlurmdUser=$user
AuthInfo=socket=$dir/munge/socket
PluginDir=$dir/plugins:$GPUIDX_STAGE/lib/slurm:$plugins
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool/%n
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd-%n.pid
SlurmctldLogFile=$dir/log/slurmctld.log
SlurmdLogFile=$dir/log/slurmd-%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1,sched_min_interval=0
ReturnToService=2
KillWait=1
MaxJobCount=100000
GresTypes=gpu,shard,mps,nic
Prolog=$dir/prolog
Epilog=$dir/epilog
PrologFlags=Alloc
JobCompType=jobcomp/gpuidx
PartitionName=main Nodes=ALL Default=YES MaxTime=60 State=UP
EOT
  touch "$dir/gres.conf" "$dir/nodes"
  [[ $(slurmd -V) == *" 2"[23].* ]] || echo CgroupPlugin=disabled >"$dir/cgroup.conf"
  (umask 077 && head -c 128 /dev/urandom >"$dir/munge/key")
  spawn munged munged -F -f --key-file="$dir/munge/key" --socket="$dir/munge/socket" \
    --pid-file="$dir/munge/pid" --seed-file="$dir/munge/seed"
  await 30 "$dir/log/munged.out" munge -n -S "$dir/munge/socket"
}

node() {
  local name=$1 gres=$2 line highest
  shift 2
  echo "$name" >>"$dir/nodes"
  echo "NodeName=$name NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 Port=$(port) CPUs=16 RealMemory=4000${gres:+ Gres=$gres}" >>"$dir/slurm.conf"
  highest=$(grep -oP 'nvidia\K[][0-9,-]+' <<<"$* nvidia7" | grep -oE '[0-9]+' | sort -n | tail -n 1)
  # shellcheck disable=SC2016 # Expanded by the inner shell.
  [[ -e $dir/dev/nvidia$highest ]] || seq 0 "$highest" | xargs sh -c 'for n; do ln -sf /dev/null "$0/nvidia$n"; done' "$dir/dev"
  for line; do
    echo "NodeName=$name ${line//%d/$dir/dev}" >>"$dir/gres.conf"
  done
}

accounting() {
  local database dbd
  use_cluster
  database=$(port) dbd=$(port)
  # MariaDB deletes the temporary tables that it finds at its start, also another server's.
  mkdir "$dir/mariadb-tmp"
  TMPDIR=$dir/mariadb-tmp mariadb-install-db --no-defaults --datadir="$dir/mariadb" --user="$(id -un)" --skip-test-db \
    --innodb-log-file-size=16M >"$dir/log/mariadb.out" 2>&1
  spawn mariadb env TMPDIR="$dir/mariadb-tmp" mariadbd --no-defaults --datadir="$dir/mariadb" --user="$(id -un)" \
    --socket="$dir/mariadb/socket" --bind-address=127.0.0.1 --port="$database" --skip-grant-tables \
    --innodb-log-file-size=16M --innodb-flush-log-at-trx-commit=0 --innodb-buffer-pool-size=512M
  await 60 "$dir/log/mariadb.out" mariadb-admin --no-defaults --socket="$dir/mariadb/socket" ping
  (umask 077 && cat >"$dir/slurmdbd.conf") <<EOT
AuthInfo=socket=$dir/munge/socket
DbdHost=localhost
DbdPort=$dbd
SlurmUser=$(id -un)
$(grep ^PluginDir= "$dir/slurm.conf")
PidFile=$dir/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StoragePort=$database
StorageUser=root
EOT
  cat >>"$dir/slurm.conf" <<EOT
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePort=$dbd
AccountingStoragePass=$dir/munge/socket
EOT
  start slurmdbd
  sacctmgr -i add cluster "$(sed -n 's/^ClusterName=//p' "$dir/slurm.conf" | tail -n 1)" >/dev/null
}

backup() {
  printf 'SlurmctldHost=backup(127.0.0.2)\nDebugFlags=NO_CONF_HASH\n' >>"$dir/slurm.conf"
}

# Before slurmd starts, which is when it looks for a plugin's Prolog.
steps() {
  echo "optional spank_gpuidx.so jobs-dir=$dir/jobs" >"$dir/plugstack.conf"
}

controller_answers() {
  grep "($1.* UP" <<<"$(scontrol ping)"
}

nodes_registered() {
  local states
  states=$(sinfo -hN -o %T) && [[ -n $states ]] && ! grep -qE 'unk|\*|inval|down' <<<"$states"
}

# slurmctld 24.11.5 has two rare hangs at shutdown, with or without our plugin. wakeups.c prevents
# one. The other, which Slurm fixed in 24.11.6, fails a test with "slurmctld did not stop" after
# "Saving all slurm state"; its main thread is then in slurmscriptd_flush.
start() {
  local preload
  use_cluster
  preload=LD_PRELOAD="${GPUIDX_CONTROLLER_PRELOAD:-} $LD_PRELOAD"
  case $1 in
    slurmctld)
      spawn slurmctld env "$preload" slurmctld -D -i
      await 60 "$dir/log/slurmctld.out" controller_answers primary
      ;;
    backup)
      # With the primary's pid file, it would kill the primary.
      sed -E '/^Slurmctld(Pid|Log)File=/s/slurmctld\./backup./' "$dir/slurm.conf" >"$dir/backup.conf"
      spawn backup env "$preload" GPUIDX_AS_BACKUP=1 SLURM_CONF="$dir/backup.conf" slurmctld -D -i
      await 60 "$dir/log/backup.out" controller_answers backup
      ;;
    slurmdbd)
      spawn slurmdbd slurmdbd -D
      await 90 "$dir/log/slurmdbd.out" sacctmgr -n list cluster
      ;;
    slurmd-*) spawn "$1" slurmd -D -N "${1#slurmd-}" ;;
    *) die "cannot start $1" ;;
  esac
}

up() {
  local name
  start slurmctld
  while read -r name; do start "slurmd-$name"; done <"$dir/nodes"
  # Now and then a slurmd fails to start on a crowded machine.
  for _ in 1 2 3; do
    (await 30 /dev/null nodes_registered) && return
    for name in $(sinfo -hN -o '%N %T' | awk '$2 != "idle" { print $1 }' | sort -u); do
      tail -n 5 "$dir/log/slurmd-$name.out" >&2
      stop "slurmd-$name" KILL
      start "slurmd-$name"
    done
  done
  await 30 "$dir/log/slurmctld.out" nodes_registered
}
