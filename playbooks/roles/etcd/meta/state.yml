---
churn:
  files: ["/var/lib/etcd/default/*"]
trusted_programs: [etcd, etcdctl]
