# shellcheck shell=bash
# What the recipes share. See README.md for the variables.
set -euo pipefail
: "${GPUIDX_URL:?must name the server, as in https://host:9200}"
: "${GPUIDX_CLUSTER:?must be the ClusterName of slurm.conf}"
export GPUIDX_CLUSTER GPUIDX_INDEX=${GPUIDX_INDEX:-slurm}
arguments=("$@")

# usage LEAST WORDS: ends the recipe if it was given fewer arguments.
usage() {
  ((${#arguments[@]} >= $1)) || { echo "usage: ${0##*/} $2" >&2 && exit 1; }
}

# search INDICES REQUEST ANSWER
# REQUEST and ANSWER are jq programs, in which $arg lists the recipe's arguments. REQUEST gives a
# search body, with its conditions in `filter`. An answer that was cut short is an error.
search() {
  local own=true
  [[ $1 != "$GPUIDX_INDEX" ]] || own=false
  jq -n --argjson own $own '$ARGS.positional as $arg | ('"$2"')
      | .query.bool.filter = .filter + [{term: {"cluster.keyword": env.GPUIDX_CLUSTER}}]
          + [{term: {"job_index.keyword": env.GPUIDX_INDEX}} | select($own)]
      | del(.filter) | .size = (if .aggs then 0 else 10000 end) | .track_total_hits = true' \
    --args -- "${arguments[@]}" |
    curl -sSf --netrc-optional -H 'Content-Type: application/json' --data-binary @- \
      "$GPUIDX_URL/$1/_search?allow_no_indices=false&allow_partial_search_results=false" |
    jq -r '$ARGS.positional as $arg
      | if any(..; .sum_other_doc_count? // 0 | . > 0)
          or (.aggregations == null and .hits.total.value > (.hits.hits | length))
        then error("too many results; ask about less") else . end
      | '"$3" --args -- "${arguments[@]}"
}
