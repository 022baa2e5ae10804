#!/usr/bin/env bash

# total PRICE COUNT prints the cost of an order, in cents.
total() {
  local cents=$(($1 * $2))
  if (($2 > 10)); then
    cents=$((cents * 90 / 100))
  fi
  echo "$cents"
}

# dollars CENTS prints an amount for a receipt.
dollars() {
  printf '$%d.%d\n' $(($1 / 100)) $(($1 % 100))
}
