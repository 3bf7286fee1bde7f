# shellcheck shell=bash disable=SC2154
# The part of the demo that takes the planted card out of service, and puts it back.

demo_drain() {
  local bad=$1 since
  heading "One card leaves service, and its neighbours stay"
  if ((EUID != 0)); then
    show gpuidx drain "$bad"
    echo "Only root can hold a card, so the demo stops at the plan."
    return
  fi
  show gpuidx drain "$bad" --act
  since=$(date +%FT%T)
  submit_as daemon --job-name=neighbour --array=1-9 -w "${bad%:*}" --gres=gpu:1 --wrap='sleep 2' >/dev/null
  until [[ -n $(squeue -h -t R,CD -n neighbour) ]]; do sleep 0.2; done
  show gpuidx who "${bad%:*}"
  show gpuidx health || true
  wait_for_jobs neighbour
  show gpuidx report --by gpu -N "${bad%:*}" -S "$since" -t seconds --no-usage

  heading "The card is mended, and returns"
  show gpuidx resume "$bad" --repaired --act
  wait_for_jobs
  show gpuidx health -S now-1hour "$bad"
}
