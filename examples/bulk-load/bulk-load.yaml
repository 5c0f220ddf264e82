# Loads one day's partition of a MaxCompute table into a Lindorm wide table.
# First add both as data sources in LTS; the parameters are their names there.
#
#   sealane run examples/bulk-load --source lts=lts://HOST:12311 \
#     --param instance=ld-xxxxxxxx --date 2025-02-12
params:
  instance: {required: true, description: The wide table data source in LTS.}
  odps: {default: odps, description: The MaxCompute data source in LTS.}
tasks:
  load:
    lindorm_bulkload:
      source: lts
      odps: ${{ params.odps }}
      reader:
        table: test_table_10c
        partition: ['pt=${{ replace(run.date, "-", "") }}']
        column: &columns [rowkey, stringcol1, longcol1, doublecol1]
        numPartitions: 20
      lindorm: ${{ params.instance }}
      writer: {namespace: default, lindormTable: test_table_10c_mig, columns: *columns, compression: zstd}
      executors: 5
      driver_spec: large
      executor_spec: xlarge
