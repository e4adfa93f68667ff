---
# The entry node, which no fault has for its victim.
telemetry_server: "{{ groups['all'] | sort | first }}"
telemetry_server_address: "{{ hostvars[telemetry_server].node_networks.management.address }}"
telemetry_packages:
  - prometheus
  - prometheus-alertmanager
  - prometheus-blackbox-exporter
  - prometheus-node-exporter
  - prometheus-postgres-exporter
  - prometheus-process-exporter
  - prometheus-redis-exporter
telemetry_programs:
  - name: prometheus
    nodes: ["{{ telemetry_server }}"]
    # The collected logs are served as its static files.
    command: >-
      prometheus --config.file=/etc/prometheus/prometheus.yml --storage.tsdb.path=/var/lib/prometheus/metrics2
      --query.lookback-delta={{ 3 * telemetry_process_interval_s | int }}s --rules.alert.resend-delay=5s
      --web.user-assets=/var/log/cluster --log.level=warn
  - name: prometheus-alertmanager
    settings: alertmanager.yml
    nodes: ["{{ telemetry_server }}"]
    command: >-
      prometheus-alertmanager --config.file=/etc/prometheus/alertmanager.yml --cluster.listen-address= --log.level=warn
  - name: jaeger
    nodes: ["{{ telemetry_server }}"]
    command: >-
      /opt/tracing/jaeger-all-in-one --collector.zipkin.host-port=:9411 --memory.max-traces=5000 --log-level=error
  - name: prometheus-blackbox-exporter
    settings: blackbox.yml
    nodes: ["{{ telemetry_server }}"]
    command: prometheus-blackbox-exporter --config.file=/etc/prometheus/blackbox.yml --timeout-offset=0.2 --log.level=error
    # In a container, the program's file capabilities do not apply, and yet cancel ambient ones.
    user: root
    capability: CAP_NET_RAW
  - name: prometheus-node-exporter
    nodes: "{{ groups['all'] }}"
    # A container's CPU and memory figures would be the controller's. The process exporter's are the node's own.
    command: >-
      prometheus-node-exporter --collector.disable-defaults --collector.filesystem --collector.netdev --collector.netstat
      --collector.textfile --web.disable-exporter-metrics --log.level=error
  - name: prometheus-process-exporter
    settings: processes.yml
    nodes: "{{ groups['all'] }}"
    command: >-
      prometheus-process-exporter -config.path=/etc/prometheus/processes.yml -children=false -threads=false
      -gather-smaps=false -recheck
  - name: prometheus-postgres-exporter
    settings: postgresql.yml
    nodes: "{{ telemetry_postgresql_nodes }}"
    command: >-
      prometheus-postgres-exporter --disable-default-metrics --disable-settings-metrics --log.level=error
      --extend.query-path=/etc/prometheus/postgresql.yml
    user: postgres
    environment: DATA_SOURCE_NAME=host=/run/postgresql dbname={{ telemetry_postgresql_database }} sslmode=disable
  - name: prometheus-redis-exporter
    nodes: "{{ telemetry_redis_nodes }}"
    command: prometheus-redis-exporter -redis-only-metrics -check-single-keys={{ telemetry_redis_keys | join(',') }}
  - name: kubernetes-exporter
    nodes: "{{ [telemetry_server] if telemetry_kubernetes else [] }}"
    command: kubernetes-exporter
    credentials: ["ca.crt:/etc/kubernetes/pki/ca.crt", "token:/etc/prometheus/kubernetes-token"]
telemetry_own_programs: "{{ telemetry_programs | selectattr('nodes', 'contains', inventory_hostname) }}"
# A Kubernetes node has so many processes that reading them at every scrape would take a sixth of its CPU time.
telemetry_process_interval_s: "{{ (8 if telemetry_kubernetes else 1) * telemetry_interval_s }}"
