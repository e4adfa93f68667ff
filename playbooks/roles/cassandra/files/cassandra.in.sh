# shellcheck shell=bash disable=SC2034
# Shared by the server and the tools.
CASSANDRA_HOME=/usr/share/cassandra
CASSANDRA_CONF=${CASSANDRA_CONF:-/etc/cassandra}
CASSANDRA_LOG_DIR=${CASSANDRA_LOG_DIR:-/var/log/cassandra}
# The class-data archive needs the jars in the same order every time. Java's own wildcard has no order.
CLASSPATH=$CASSANDRA_HOME/apache-cassandra.jar$(LC_ALL=C && printf ':%s' "$CASSANDRA_HOME"/lib/*.jar)

# Prints the options in the named files of the configuration folder.
jvm_options() {
  (cd "$CASSANDRA_CONF" && grep -h '^-' "$@") | tr '\n' ' '
}

run_tool() {
  local options
  read -ra options <<<"$(jvm_options jvm-clients.options jvm17-clients.options)"
  exec java -cp "$CLASSPATH:$CASSANDRA_CONF" "-Xmx${MAX_HEAP_SIZE:-128M}" "${options[@]}" \
    "-Dcassandra.config=file://$CASSANDRA_CONF/cassandra.yaml" \
    -Dcassandra.storagedir=/var/lib/cassandra "-Dcassandra.logdir=$CASSANDRA_LOG_DIR" \
    "-Dlogback.configurationFile=$CASSANDRA_CONF/logback-tools.xml" "$@"
}
