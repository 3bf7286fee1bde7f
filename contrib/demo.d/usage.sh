# shellcheck shell=bash disable=SC2154
# Sourced by contrib/demo, which sets $dir, $sandbox and $top.

demo_usage() {
  local job
  heading "Held is not used: a job asks for two GPUs, computes on its CPUs, then on one GPU"
  "$top/test/sandbox/collector" "$dir" gpu01
  # The cards are stand-ins, so the job tells one how busy it is.
  cat >late.sh <<EOT
#!/bin/sh
load=$dir/gpus/gpu01/load\${SLURM_JOB_GPUS%%,*}
sleep 6
echo 95 9300 280 >"\$load"
sleep 6
echo 0 0 50 >"\$load"
EOT
  job=$(sbatch --parsable -o /dev/null -J late -w gpu01 --gres=gpu:2 late.sh)
  sleep 4
  show gpuidx idle --running
  wait_for_jobs
  "$sandbox" "$dir" stop collector-gpu01
  show gpuidx usage -j "$job"
  show gpuidx idle -j "$job"
}
