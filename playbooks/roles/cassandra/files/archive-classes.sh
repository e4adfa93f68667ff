#!/bin/bash
# Runs on a node: parses the classes named in the gzipped list $1 once, into an archive that every JVM maps.
# A JVM ignores the archive if Java or a jar has changed since. scripts/cassandra-classes makes the list.
set -eo pipefail
# shellcheck source=/dev/null
. /usr/share/cassandra/cassandra.in.sh
list=$(mktemp)
trap 'rm "$list"' EXIT
zcat "$1" >"$list"
java -cp "$CLASSPATH" -Xshare:dump -XX:+UseSerialGC -Xmx512M -Xlog:cds=error \
  "-XX:SharedClassListFile=$list" "-XX:SharedArchiveFile=$CASSANDRA_HOME/classes.jsa"
