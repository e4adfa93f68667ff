---
cassandra_tools:
  nodetool: NodeTool
  sstabledump: SSTableExport
  sstablemetadata: SSTableMetadataViewer
  sstablescrub: StandaloneScrubber
  sstableutil: StandaloneSSTableUtil
  sstableverify: StandaloneVerifier

# What the image holds: Apache's defaults, for one node on localhost.
cassandra_stock_settings:
  cluster_name: Test Cluster
  num_tokens: 16
  allocate_tokens_for_local_replication_factor: 3
  hinted_handoff_enabled: true
  max_hint_window: 3h
  hints_directory: /var/lib/cassandra/hints
  authenticator: AllowAllAuthenticator
  authorizer: AllowAllAuthorizer
  partitioner: org.apache.cassandra.dht.Murmur3Partitioner
  data_file_directories: [/var/lib/cassandra/data]
  commitlog_directory: /var/lib/cassandra/commitlog
  saved_caches_directory: /var/lib/cassandra/saved_caches
  disk_failure_policy: stop
  commit_failure_policy: stop
  commitlog_sync: periodic
  commitlog_sync_period: 10000ms
  storage_port: 7000
  listen_address: localhost
  start_native_transport: true
  native_transport_port: 9042
  rpc_address: localhost
  auto_snapshot: true
  read_request_timeout: 5000ms
  write_request_timeout: 2000ms
  endpoint_snitch: SimpleSnitch
  storage_compatibility_mode: CASSANDRA_4

# What `configure` changes, for a small ring that starts quickly.
cassandra_ring_settings:
  cluster_name: "{{ cassandra_cluster_name }}"
  num_tokens: 1
  initial_token: "{{ cassandra_ring.index(inventory_hostname) * (2**64 // cassandra_ring | length) + 1 - 2**63 }}"
  listen_address: "{{ node_networks.cluster.address }}"
  rpc_address: 0.0.0.0
  broadcast_rpc_address: "{{ node_networks.management.address }}"
  endpoint_snitch: GossipingPropertyFileSnitch
  phi_convict_threshold: 5
  concurrent_reads: 8
  concurrent_writes: 8
  concurrent_counter_writes: 2
  concurrent_materialized_view_writes: 2
  native_transport_max_threads: 16
  key_cache_size: 4MiB
  counter_cache_size: 0MiB
  networking_cache_size: 16MiB
  commitlog_segment_size: 8MiB
  commitlog_total_space: 256MiB

# Every node is a seed: with a short ring delay, one that is not gives up before its peers are there.
cassandra_ring: "{{ stack_role.nodes | select('in', groups.all) | list }}"
cassandra_seeds: "{{ cassandra_ring | map('extract', hostvars, ['node_networks', 'cluster', 'address']) | join(',') }}"
