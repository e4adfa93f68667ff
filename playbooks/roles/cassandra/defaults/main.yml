---
cassandra_cluster_name: orders
cassandra_heap: 384M
# More keys for cassandra.yaml.
cassandra_settings: {}

cassandra_keyspace: shop
cassandra_table: orders
cassandra_replication_factor: 3
# CQL after WITH.
cassandra_table_options: comment = 'One row per accepted order'
# Input for cqlsh, once that table exists. It may be run more than once.
cassandra_more_cql: ""

cassandra_jvm_options:
  - -XX:+UseSerialGC
  - -XX:TieredStopAtLevel=1
  - -XX:+UnlockDiagnosticVMOptions
  - -XX:-BytecodeVerificationRemote
  - -XX:MaxDirectMemorySize=256M
  - -XX:MetaspaceSize=128M
  # Cassandra otherwise spends a third of its start on measuring this number.
  - -Dcassandra.memtable.row_overhead_size=180
  - -Dcassandra.approximate_time_precision_ms=10
  - -Dcassandra.skip_wait_for_gossip_to_settle=0
  - -Dcassandra.ring_delay_ms=1000
  - -Dcassandra.shutdown_announce_in_ms=200
  - -Dcassandra.fd_initial_value_ms=1000
  # Lets a client read one replica alone, at consistency NODE_LOCAL.
  - -Dcassandra.enable_nodelocal_queries=true
