# shellcheck shell=bash
# Sourced by /usr/sbin/cassandra. Site settings belong in /etc/default/cassandra.
#MAX_HEAP_SIZE="4G"
#HEAP_NEWSIZE="800M"
JMX_PORT="7199"

if [[ $JVM_OPTS != *-Xmx* ]]; then
  JVM_OPTS="$JVM_OPTS -Xms${MAX_HEAP_SIZE:-512M} -Xmx${MAX_HEAP_SIZE:-512M}"
fi
if [[ $HEAP_NEWSIZE ]]; then
  JVM_OPTS="$JVM_OPTS -Xmn$HEAP_NEWSIZE"
fi
JVM_OPTS="$JVM_OPTS -javaagent:$(echo "$CASSANDRA_HOME"/lib/jamm-*.jar)"
JVM_OPTS="$JVM_OPTS -Dcassandra.jmx.local.port=$JMX_PORT -Dcom.sun.management.jmxremote.authenticate=false"
