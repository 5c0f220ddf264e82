# The third layer has no schedule: it starts when every day of a month has succeeded.
date: {period: month, offset: -1}
after: [daily]
params:
  root: /tmp/warehouse
tasks:
  total:
    env:
      MONTH: ${{ run.date | format("yyyy-MM") }}
    shell: |
      mkdir -p "$root/monthly"
      ./sum.sh "$root/daily/$MONTH"-* > "$root/monthly/$MONTH"
