# sealane run examples/hello
# sealane run examples/hello --param cities=Oslo,Quito --date 2027-01-31
description: Count yesterday's orders in each city, and add them up.
date: {period: day, offset: -1}

params:
  cities: [Lisbon, Nairobi, Osaka]

tasks:
  connect:
    retry: {times: 2, delay: 500ms}
    shell: |
      if (( SEALANE_ATTEMPT == 1 )); then
        echo "The warehouse is still waking up."
        exit 1
      fi
      echo "Connected."

  count:
    needs: [connect]
    shards: {over: params.cities} # one shard for each city, side by side
    shell: |
      orders=$(( ${#SEALANE_ITEM} * 100 ))
      echo "$SEALANE_ITEM had $orders orders."
      echo "orders=$orders" >> "$SEALANE_OUTPUT"

  report:
    needs: [count]
    env:
      TOTAL: ${{ sum(tasks.count.outputs, int(.orders)) }}
    shell: echo "Hello! There were $TOTAL orders on $SEALANE_DATE."
