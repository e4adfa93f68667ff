---
route:
  receiver: on-call
receivers:
  - name: on-call
