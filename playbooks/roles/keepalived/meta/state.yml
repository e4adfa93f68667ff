---
churn:
  network: ["address *.100/32*", "route *.100 *"]
