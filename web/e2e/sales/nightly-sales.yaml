description: Loads yesterday's orders
date: { period: day, offset: -1 }
schedule: "0 2 * * *"
concurrency: 4
params:
  region: { default: eu, choices: [eu, us, apac], description: Whose orders to load }
tasks:
  extract_orders:
    shell: . step.sh
    reads: [shop.orders]
  extract_refunds:
    shell: . step.sh
    reads: [shop.refunds]
  exchange_rates:
    shell: . step.sh
  clean:
    needs: [extract_orders, extract_refunds]
    shards: { over: "3" }
    shell: . step.sh
  load:
    needs: [clean, exchange_rates]
    shell: |
      # One partition for each day.
      export PARTITION="dt=$SEALANE_DATE"
      . step.sh
    retry: { times: 1 }
    timeout: 20m
    pool: warehouse
    writes: [dw.orders]
  publish:
    needs: [load]
    shell: . step.sh
  refresh_cache:
    needs: [load]
    shell: . step.sh
