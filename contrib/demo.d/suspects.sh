# shellcheck shell=bash disable=SC2154
# The part of the demo that plants a bad card, and follows it from `suspects` to its page.

# The step waits a moment, so that the jobs spread over all sixteen GPUs. On the bad card it dies,
# the first time with an Xid.
demo_suspects_write_step() {
  cat >step.sh <<EOT
#!/bin/sh
sleep 1
[ "\$SLURMD_NODENAME:\$SLURM_STEP_GPUS" = $1 ] || exit 0
[ -e struck-once ] || { touch struck-once; echo 48 >$dir/gpus/${1%:*}/xid${1#*:}; }
exit 1
EOT
  chmod +x step.sh
}

demo_suspects() {
  local bad=gpu03:2 node user users=(daemon bin sys games man lp) since
  since=$(date +%FT%T)

  heading "Which GPU makes jobs fail?"
  echo "From now on every step on $bad dies, but its job's script goes on and exits with 0."
  echo "Nobody tells gpuidx. Running 96 short jobs..."
  for node in gpu0{1..4}; do "$top/test/sandbox/collector" "$dir" "$node"; done
  demo_suspects_write_step $bad
  ((EUID == 0)) || users=("$(id -un)")
  for user in "${users[@]}"; do
    submit_as "$user" --job-name=sweep --array="1-$((96 / ${#users[@]}))" --gres=gpu:1 \
      --wrap="srun ./step.sh; echo done" >/dev/null
    wait_for_jobs
  done
  for _ in {1..100}; do
    [[ $(gpuidx jobs --steps -S "$since" --json | jq 'map(select(.step_id == "0")) | length') -lt 96 ]] || break
    sleep 1
  done

  # Their exit status is 2 when they have found something.
  show gpuidx suspects || (($? == 2))
  if ((EUID != 0)); then
    echo "Without root, all these jobs are yours. One user's failures could be that user's own, so"
    echo "gpuidx points at $bad but keeps the word \"suspect\" until other users' jobs fail there too."
  fi
  heading "What needs attention, and what goes to the vendor?"
  show gpuidx health || (($? == 2))
  show gpuidx card $bad
  demo_drain $bad
}
