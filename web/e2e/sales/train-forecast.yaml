description: Demand for the next two weeks
schedule: "0 4 * * 1"
tasks:
  train:
    shell: sleep 900
    pool: gpu
