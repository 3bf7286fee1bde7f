# shellcheck shell=bash
# What the scenario does to the machine. Each function ends it if it cannot do its part.

# await WHAT COMMAND...: for a minute and a half.
await() {
  local pause=0
  until "${@:2}" >/tmp/awaited 2>&1; do
    if ((++pause > 13)); then
      cat /tmp/awaited
      echo "gave up waiting until $1"
      return 1
    fi
    sleep $pause
  done
}

as() {
  setpriv --reuid="$1" --regid="$1" --clear-groups "${@:2}"
}

# No card's minor is its position. Each has a load of its own: 10% for minor 0, 20% for 1, ...
load_driver() {
  local minor
  mkdir /run/cards
  for minor in 0 1 2 3; do echo "$((10 * (minor + 1))) 1000 100" >/run/cards/load$minor; done
  printf '%s GPU-m%s\n' 1 1 3 3 0 0 2 2 >/run/cards/list
  mv /run/cards/{list,cards}
}

upgrade_packages() {
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --reinstall /mnt/*.deb >/dev/null
}

# Without the reload of `enable --now`, which takes long here.
enable_unit() {
  systemctl --quiet --no-reload enable "$1"
  systemctl start "$1"
}

export_store() {
  exportfs -i -o "$1,no_subtree_check,fsid=2" 127.0.0.1:/srv/nfs/store
}

# It has a Version once it has registered. After a restart, Slurm 22.05 may start a job sooner, and
# then loses that job's GPUs (doc/install.md).
node_is_up() {
  scontrol -o show node | grep -E ' Version=[0-9].* State=(IDLE|MIXED|ALLOCATED) '
}

# Or prints what Slurm is doing instead.
has_started() {
  [[ ! -e /srv/jobs/opened-$1 ]] || return 0
  squeue -t all
  scontrol -d show node
  return 1
}

# start_job USER GPUS [PREFIX [SBATCH-OPTION]] sets job.
start_job() {
  await "the node is up" node_is_up
  job=$(as "$1" sbatch --parsable -o /dev/null --gres="gpu:$2" "${@:4}" --wrap "${3:-} /mnt/job")
  await "job $job runs" has_started "$job"
}

release() {
  local id
  for id; do touch "/srv/jobs/release-$id"; done
}

no_job_is_left() {
  local left
  left=$(squeue -h -o %i ${1:+-j "$1"}) && [[ -z $left ]]
}

end_jobs() {
  release "$@"
  await "jobs $* have ended" no_job_is_left "$(IFS=, && echo "$*")"
}

backlog_is() {
  [[ $(as slurm gpuidx status --json | jq '.[0].backlog') == "$1" ]]
}

# Nothing is flushed for gpuidx. A power cut may cost it the last quarter second, plus the time of
# a flush; Slurm saves its own state within five seconds.
cut_power() {
  echo "The power goes"
  sleep 10
  echo o >/proc/sysrq-trigger
  sleep infinity
}
