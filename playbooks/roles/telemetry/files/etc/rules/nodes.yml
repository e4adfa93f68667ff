---
groups:
  - name: nodes
    rules:
      - record: service:cpu_cores
        expr: sum by (node, service) (rate(namedprocess_namegroup_cpu_seconds_total[6s]))
      - record: service:memory_bytes
        expr: sum by (node, service) (namedprocess_namegroup_memory_bytes{memtype="resident"})
      - record: service:stopped_processes
        expr: sum by (node, service) (namedprocess_namegroup_states{state="Other"})
      - record: service:up
        expr: max by (node, service) (max_over_time(up{job="service"}[4s]))
      - record: service:port_open
        expr: max by (node, service) (max_over_time(probe_success{job="port"}[4s]))
      - record: node:up
        expr: max by (node) (max_over_time(up{job="node"}[4s]))
      - record: node:ping_seconds
        expr: max by (node) (min_over_time(probe_duration_seconds{job="ping"}[4s]))
      - record: node:ping_loss_ratio
        expr: 1 - max by (node) (avg_over_time(probe_success{job="ping"}[10s]))
      - record: node:disk_free_ratio
        expr: min by (node, mountpoint) (node_filesystem_avail_bytes{fstype!="tmpfs"} / node_filesystem_size_bytes)
      - record: node:inodes_free_ratio
        expr: min by (node, mountpoint) (node_filesystem_files_free{fstype!="tmpfs"} / node_filesystem_files)
      - alert: PageFailing
        expr: max by (node, service) (max_over_time(probe_success{job="page"}[4s])) == 0
        labels: { severity: page }
        annotations: { summary: A probe cannot fetch the page }
      - alert: NodeDown
        expr: node:up == 0
        labels: { severity: page }
        annotations: { summary: The node's exporter does not answer }
