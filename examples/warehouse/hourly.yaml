# The first layer: each hour's sales, copied from the shop's export.
date: {period: hour, offset: -1}
schedule: "5 * * * *"
concurrency: 4
params:
  root: /tmp/warehouse
tasks:
  load:
    env:
      HOUR: ${{ run.period | format("HH") }}
    shell: |
      mkdir -p "$root/hourly"
      export="$root/shop/$SEALANE_DATE"   # one amount, for every hour; 100 if there is none
      if [ -e "$export" ]; then cat "$export"; else echo 100; fi > "$root/hourly/${SEALANE_DATE}T$HOUR"
