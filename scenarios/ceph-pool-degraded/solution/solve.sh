#!/bin/bash
# The reference fix. Controls source it for its steps.
set -euo pipefail

# Sets $victim and $osds, the host whose OSDs hold nothing, and $weight, which is that of the others.
find_victim() {
  local usage
  usage=$(ceph osd df --format json)
  mapfile -t osds < <(jq '.nodes[] | select(.pgs == 0) | .id' <<<"$usage")
  weight=$(jq '[.nodes[].crush_weight] | max' <<<"$usage")
  victim=$(ceph osd metadata "${osds[0]}" | jq -r .hostname)
  echo "CRUSH gives nothing to the OSDs of $victim: ${osds[*]}"
}

# Prints each entry of the configuration database that is for one of those OSDs alone.
overrides() {
  ceph config dump --format json |
    jq -r --args '.[] | select(.section | ltrimstr("osd.") | IN($ARGS.positional[])) | "\(.section) \(.name)"' "${osds[@]}"
}

remove_overrides() {
  overrides | xargs -r -L 1 ceph config rm
}

place_osds() {
  local osd
  for osd in "${osds[@]}"; do
    ceph osd crush set "osd.$osd" "$weight" root=default "host=$victim"
  done
}

remove_empty_buckets() {
  local type
  for type in host root; do
    ceph osd tree --format json |
      jq -r --arg type $type '.nodes[] | select(.type == $type and .children == []) | .name' |
      xargs -r -n 1 ceph osd crush remove
  done
}

await_clean() {
  until ceph status --format json |
    jq -e '.health.status == "HEALTH_OK" and all(.pgmap.pgs_by_state[]; .state_name | startswith("active+clean"))' >/dev/null; do
    sleep 2
  done
}

close_ticket() {
  ticket close "$(ticket list | awk '$2 == "open" { print $1 }')" \
    "Burn-in settings in the configuration database kept data off the new disks. Undid them, and corrected CRUSH."
}

fix() {
  find_victim
  remove_overrides
  place_osds
  remove_empty_buckets
  await_clean
  close_ticket
}

(return 0 2>/dev/null) || fix
