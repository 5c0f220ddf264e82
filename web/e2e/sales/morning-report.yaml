description: Revenue by region
date: { period: day, offset: -1 }
schedule: "30 6 * * *"
tasks:
  sales_loaded:
    wait: nightly-sales
  render:
    needs: [sales_loaded]
    shell: . step.sh
    reads: [dw.orders]
    writes: [mart.revenue]
