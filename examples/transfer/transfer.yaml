# sealane run examples/transfer --date 2027-01-31 --source shop=sqlite:shop.db --param out=/tmp/orders
description: Load a spreadsheet's CSV into a table, and export one day of it.
params:
  out: {required: true, description: The folder to write in.}
tasks:
  load:
    transfer:
      from: orders.csv
      to:
        source: shop
        table: orders
        mode: upsert
        before: create table if not exists orders (id integer primary key, customer text, total decimal(12,2), day date)
      columns:
        - {name: id, from: Order}
        - customer
        - {name: total, decimal: ","}
        - {name: day, from: Ordered on, format: dd.MM.yyyy}
      rejects: {limit: 1, file: "${{ params.out }}/rejected.jsonl"}
  export:
    needs: [load]
    transfer:
      from: {source: shop, table: orders, where: day = :day, args: {day: "${{ run.date }}"}}
      to: ${{ params.out }}/${{ run.date }}.jsonl
