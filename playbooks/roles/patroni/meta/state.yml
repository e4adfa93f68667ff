---
churn:
  processes: ["patroni.service: *"]
trusted_programs: [patroni, patronictl]
