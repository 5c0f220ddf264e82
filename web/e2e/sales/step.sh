# Stands in for real work: it logs a little, and takes a moment.
log() { printf '%s \033[%sm%-5s\033[0m %s\n' "$(date +%T)" "$1" "$2" "$3"; }

log 32 INFO "$SEALANE_TASK for $SEALANE_DATE, region ${region:-eu}"
for batch in 1 2 3; do
  sleep "0.0$((RANDOM % 9))"
  log 32 INFO "batch $batch of 3: $((RANDOM + 40000)) rows"
done
if [[ $SEALANE_TASK == load && ${region:-} == apac ]]; then
  log 33 WARN "partition dt=$SEALANE_DATE is 38% smaller than the day before"
  log 31 ERROR 'duplicate key violates unique constraint "orders_pkey": order_id=88120417'
  exit 1
fi
