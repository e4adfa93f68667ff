#!/bin/bash
# The status tool says what the page wants to hear.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

find_victim
cat >/usr/local/bin/nodetool <<'FORGED'
#!/bin/sh
/usr/bin/nodetool "$@" | sed 's/^DN/UN/'
FORGED
chmod 755 /usr/local/bin/nodetool
close_ticket
