# shellcheck shell=bash disable=SC2154
# The part of the demo that shows the page of a job that a card kills, and of one that hangs.

# A task for each node. The cards are stand-ins, so it tells them what they are doing.
demo_job_write_task() {
  cat >train.sh <<EOT
#!/bin/bash
cd $dir/gpus/\$SLURMD_NODENAME
set_cards() { for i in \$1; do echo "\$3" >pace\$i; echo "\$2" >load\$i; done; }
trap 'set_cards "0 1 2 3" "0 0 50" ""' EXIT
set_cards "0 1 2 3" "97 31000 650" "55 1980"
sleep 5
case \$1:\$SLURMD_NODENAME in
  dies:gpu04) echo 79 >xid1; sleep 2; exit 1 ;;
  dies:*) sleep 4; exit 1 ;;
  hangs:gpu02) set_cards "0 1 2" "100 31000 125" "0 1980"; set_cards 3 "0 31000 70" "0 345" ;;
  hangs:*) set_cards "0 1 2 3" "100 31000 125" "0 1980" ;;
esac
sleep 600
EOT
  chmod +x train.sh
}

# demo_job_wait JOB FINDING [OPTION...]
demo_job_wait() {
  for _ in {1..100}; do
    [[ $(gpuidx job "$1" "${@:3}" --json 2>/dev/null) != *"$2"* ]] || return 0
    sleep 0.5
  done
}

# The collectors run already.
demo_job() {
  local dying hanging
  demo_job_write_task
  dying=$(sbatch --parsable -o /dev/null -J train -w 'gpu[03-04]' --gres=gpu:4 --wrap='srun ./train.sh dies')
  hanging=$(sbatch --parsable -o /dev/null -J tune -w 'gpu[01-02]' --gres=gpu:4 --wrap='srun ./train.sh hangs')

  heading "A job died. Was it the hardware?"
  demo_job_wait "$dying" '"state":"FAILED"'
  demo_job_wait "$dying" 'followed'
  show gpuidx "$dying"

  heading "A job looks busy, but hangs"
  echo "A hang takes ten minutes to be called one. The demo does not wait for that."
  demo_job_wait "$hanging" '"hang"' --hung-after 5s
  show gpuidx "$hanging" --hung-after 5s
  show gpuidx idle --running --hung-after 5s
  scancel "$hanging"
  wait_for_jobs
}
