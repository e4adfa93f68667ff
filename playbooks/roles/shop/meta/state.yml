---
churn:
  files: [/var/lib/receipts/*.json, /var/lib/nginx/*]
trusted_programs: [nginx, /opt/shop/lib/shoplib/*.py]
