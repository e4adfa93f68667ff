---
churn:
  processes: ["haproxy.service: *"]
trusted_programs: [haproxy]
