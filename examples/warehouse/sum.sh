#!/usr/bin/env bash
# Prints the sum of the numbers that the given files hold, one each.
set -euo pipefail
total=0
for file; do
  read -r amount < "$file"
  total=$((total + amount))
done
echo "$total"
