# shellcheck shell=bash
# What gpuidx says, beside what the Prolog, the cgroups and squeue say. Each pair of functions
# prints the same lines.

ask() {
  as ada gpuidx "${@:2}" --json | jq -r "$1" | sort
}

# JOB USER GPU
true_jobs() {
  local id user gpus index
  while read -r id user gpus; do
    for index in ${gpus//,/ }; do echo "$id $user n1_gpu$index"; done
  done </srv/jobs/prolog.log | sort
}

told_jobs() {
  # shellcheck disable=SC2016 # jq's.
  ask '.[] | .gpu_ids[] as $gpu | "\(.jobid) \(.username) \($gpu)"' jobs -S now-1days
}

true_own_jobs() {
  true_jobs | grep ' ada '
}

told_own_jobs() {
  told_jobs
}

# JOB USER GPU START END STATE
holdings() {
  join <(true_jobs) <(SLURM_TIME_FORMAT=%s squeue -h -t all -o '%i %S %e %T' | sort)
}

true_holders() {
  holdings | awk '$6 == "RUNNING" { print $1, $2, $3 }'
}

told_holders() {
  ask '.[] | select(.status == "held") | "\(.jobid) \(.username) \(.gpu_id)"' who "$@"
}

# These two take a time.
true_holders_at() {
  holdings | awk -v at="$1" '$4 <= at && at < $5 { print $1, $2, $3 }'
}

told_holders_at() {
  told_holders --at "uts$1"
}

# USER GPU SECONDS
true_report() {
  holdings | awk '{ sum[$2 " " $3] += $5 - $4 } END { for (key in sum) print key, sum[key] }' | sort
}

told_report() {
  ask '.[] | select(.gpu_seconds > 0) | "\(.username) \(.gpu_id) \(.gpu_seconds)"' report -S now-1days --by user,gpu
}

# JOB CARD PERCENT. Time that is counted twice adds a word.
true_usage() {
  local file minor
  for file in /srv/jobs/opened-*; do
    while read -r minor; do echo "${file##*-} GPU-m$minor $((10 * (minor + 1)))"; done <"$file"
  done | sort
}

told_usage() {
  ask '.[] | "\(.jobid) \(.gpu_uuid) \(.util_max)\(if .sampled_seconds > .gpu_seconds then " doubled" else "" end)"' \
    usage -S now-1days
}

# CARD, and "failed CARD" for that of the task that died. The second takes a job.
true_step() {
  awk '{ print $2 } $1 == 1 { print "failed", $2 }' /srv/jobs/tasks | sort
}

told_step() {
  local cards
  cards=$(as ada gpuidx who --json | jq 'map({(.gpu_id): .gpu_uuid}) | add')
    # shellcheck disable=SC2016 # jq's.
  ask "$cards"' as $card | .[] | $card[.gpu_ids[]], "failed " + $card[.failed_gpu_ids[]]' jobs -j "$1.0"
}

# agrees SUBJECT [ARGUMENT]
agrees() {
  local truth told
  truth=$("true_$1" "${@:2}") && told=$("told_$1" "${@:2}") && [[ -n $truth ]] &&
    diff --label truth --label gpuidx -u <(echo "$truth") <(echo "$told")
}
