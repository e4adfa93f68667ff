---
software: Cassandra 5.0
churn:
  files:
    - /var/lib/cassandra/commitlog/*
    - /var/lib/cassandra/data/*
    - /var/lib/cassandra/hints/*
    - /var/lib/cassandra/saved_caches/*
    - /var/lib/cassandra/.cache*
    - /root/.cassandra*
    # Native libraries that the JVM unpacks for itself.
    - /tmp/*lz4-java*
    - /tmp/libnetty*
    - /tmp/libzstd-jni*
    - /tmp/snappy-*
    - /tmp/jffi*
    - /tmp/jna*
    - /tmp/hsperfdata_*
    - /tmp/.java_pid*
  ports: ["tcp/ephemeral (java)"]
trusted_programs:
  - nodetool
  - cqlsh
  - cassandra
  - java
  - /usr/share/cassandra/*.jar
  - /usr/share/cassandra/*.sh
  - /usr/share/cassandra/lib/*.jar
read_only:
  commands:
    - nodetool status
    - nodetool info
    - nodetool describecluster
    - nodetool gossipinfo
    - nodetool netstats
    - nodetool tpstats
    - nodetool compactionstats
    - nodetool tablestats
    - cqlsh -e "DESCRIBE SCHEMA"
