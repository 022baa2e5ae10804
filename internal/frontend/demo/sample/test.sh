#!/usr/bin/env bash
# shellcheck source=/dev/null
source ./price.sh

failed=0
expect() {
  if [[ $2 == "$3" ]]; then
    echo "ok    $1"
  else
    echo "FAIL  $1: got $2, want $3"
    failed=1
  fi
}

expect "nine items pay in full" "$(total 250 9)" 2250
expect "ten items get the discount" "$(total 250 10)" 2250
expect "dollars and cents" "$(dollars 1250)" "\$12.50"
expect "cents below ten" "$(dollars 1205)" "\$12.05"
exit "$failed"
