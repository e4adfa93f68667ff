churn:
  files: ["/var/lib/redis/*"]
