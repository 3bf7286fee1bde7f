# shellcheck shell=bash disable=SC2154
# The first part of contrib/demo: which GPUs each job held.

search_by_curl() {
  printf '\n$ curl -s %s | jq %s\n' "'$index/_search?q=$1&sort=jobid'" "-c '$2'"
  curl -sSf "$index/_search?q=$1&sort=jobid" | jq -c "$2"
}

demo_indices() {
  local until_done='until [ -e done ]; do sleep 0.1; done' prepare train tune since
  since=$(date +%FT%T)
  prepare=$(submit_as daemon -J prepare -w gpu01 --gres=gpu:1 --wrap "$until_done")
  train=$(submit_as bin -J train -w 'gpu[01,03]' --gres=gpu:3 --wrap "$until_done; exit 1")
  submit_as sys -J serve -w gpu02 --gres=gpu:2 --wrap "$until_done" >/dev/null
  while [[ $(squeue -h -t RUNNING | wc -l) -lt 3 ]]; do sleep 0.2; done

  heading "Who holds each GPU now?"
  show gpuidx who
  sleep 1
  touch "done"
  tune=$(submit_as daemon -J tune -d "afterany:$prepare:$train" -w gpu01 --gres=gpu:3 --wrap 'sleep 1; exit 2')
  wait_for_jobs

  heading "Which GPUs did each finished job hold? Slurm forgets this within minutes."
  show gpuidx jobs -S "$since"
  heading "For comparison, what each node's Prolog was told: job, node, SLURM_JOB_GPUS"
  cut -d' ' -f1,3,4 "$dir/prolog.log" | sort
  heading "Which jobs held one GPU?"
  show gpuidx jobs -S "$since" --gpu gpu01:2
  heading "What do the failed jobs share?"
  show gpuidx common -j "$train,$tune"
  heading "GPU time, by anything"
  show gpuidx report -S "$since" --by user,type -t seconds
  [[ -n $server ]] || return 0
  heading "The same by curl"
  search_by_curl "jobid:$train" '.hits.hits[]._source | {jobid, gpu_ids}'
  search_by_curl gpu_ids.keyword:gpu01_gpu2 '.hits.hits[]._source | {jobid, username, state}'
}
