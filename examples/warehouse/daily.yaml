# The second layer: yesterday's total, once all its hours are in.
date: {period: day, offset: -1}
schedule: "0 2 * * *"
params:
  root: /tmp/warehouse
tasks:
  hours:
    wait: hourly
  total:
    needs: [hours]
    shell: |
      mkdir -p "$root/daily"
      ./sum.sh "$root/hourly/$SEALANE_DATE"T* > "$root/daily/$SEALANE_DATE"
