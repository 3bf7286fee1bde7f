# shellcheck shell=bash
# The part of the demo that plants a bad GPU and lets `gpuidx suspects` find it.

# USER TASKS BAD-GPU. The jobs wait a moment, so that they spread over all sixteen GPUs.
demo_suspects_sweep() {
  submit_as "$1" --job-name=sweep --array="1-$2" --gres=gpu:1 --output=/dev/null \
    --wrap="sleep 1; [ \"\$SLURMD_NODENAME:\$SLURM_JOB_GPUS\" != $3 ]" >/dev/null
}

demo_suspects() {
  local bad=gpu03:2 user users=(daemon bin sys games man lp)

  heading "Which GPU makes jobs fail?"
  echo "From now on every job on $bad fails. Nobody tells gpuidx."
  echo "Running 96 short jobs..."
  ((EUID == 0)) || users=("$(id -un)")
  for user in "${users[@]}"; do
    demo_suspects_sweep "$user" $((96 / ${#users[@]})) "$bad"
    wait_for_jobs
  done

  # Its exit status is 2 when it has a suspect.
  show gpuidx suspects || (($? == 2))
  if ((EUID != 0)); then
    echo "Without root, all these jobs are yours. One user's failures could be that user's own, so"
    echo "gpuidx points at $bad but keeps the word \"suspect\" until other users' jobs fail there too."
  fi
}
