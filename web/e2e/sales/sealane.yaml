timezone: Asia/Shanghai
notify: [{ channel: on-call }]
