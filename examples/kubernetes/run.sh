#!/bin/sh
# Runs one task on one repository: the line of $REPOSITORIES that this pod's
# index picks. It prints one JSON object with hx's result and the patch.
set -eu

repository=$(sed -n "$((JOB_COMPLETION_INDEX + 1))p" "$REPOSITORIES")
[ -n "$repository" ] || {
  echo "$REPOSITORIES has no line for index $JOB_COMPLETION_INDEX" >&2
  exit 2
}
work=$(mktemp -d)
git clone --quiet --depth 1 -- "$repository" "$work/repository"
cd "$work/repository"
start=$(git rev-parse HEAD)

status=0
hx -p "$TASK" --mode bypass --max-cost "$MAX_COST" --output-format json </dev/null >"$work/result.json" || status=$?

git add --all
git diff --cached --binary "$start" >"$work/patch"
jq -c --arg repository "$repository" --rawfile patch "$work/patch" '. + {$repository, $patch}' "$work/result.json"
exit "$status"
