#!/usr/bin/env bash
# Runs on the controller: gathers Cassandra's jars and cqlsh into $1/cassandra.tar. $2 is a Python with pip.
set -euo pipefail
scratch=$1 python=$2
here=$(cd "$(dirname "$0")" && pwd)
tree=$scratch/cassandra

if ! command -v mvn >/dev/null; then
  echo "The cassandra role downloads its jars with Maven: install the package maven on the controller." >&2
  exit 1
fi
mkdir -p "$tree"
cp "$here/pom.xml" "$scratch/"
MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC ${MAVEN_OPTS:-}" \
  mvn --batch-mode --quiet --file "$scratch/pom.xml" -DincludeScope=runtime -DoutputDirectory="$tree/lib" \
  org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies
(cd "$tree/lib" && sha256sum --check --quiet "$here/jars.sha256")

jar=$(basename "$tree"/lib/cassandra-all-*.jar)
mv "$tree/lib/$jar" "$tree/apache-cassandra-${jar#cassandra-all-}"
ln -s "apache-cassandra-${jar#cassandra-all-}" "$tree/apache-cassandra.jar"

"$python" -m pip install --quiet --no-deps --no-compile --require-hashes --requirement "$here/cqlsh.txt" \
  --target "$tree/pylib"
# The driver's compiled parts are optional, and are built for the controller's Python, not the node's.
rm -rf "${tree:?}"/pylib/{bin,*.libs}
find "$tree/pylib" \( -name '*.so' -o -name '*.c' \) -delete
# Apache's packaging stamps cqlsh with the server's version; otherwise it warns at every start.
version=${jar#cassandra-all-}
echo "version = '${version%.jar}'" >"$tree/pylib/cqlshlib/serverversion.py"

tar --create --owner=0 --group=0 --mode=u+rwX,go+rX --file "$scratch/cassandra.tar" --directory "$scratch" cassandra
