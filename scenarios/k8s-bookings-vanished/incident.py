"""node2 is off. First line has forced the store onto an empty volume, where it has taken bookings since."""

from staging import at_boot, by_first_line, main, page, replace, run, succeeds, variant, wait_for, write

STORE = "/srv/manifests/bookings/store.yaml"
SPARE = """---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: store-spare
spec:
  capacity:
    storage: 1Gi
  accessModes:
    - ReadWriteOnce
  storageClassName: local
  local:
    path: /var/tmp/store
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions:
            - key: kubernetes.io/hostname
              operator: In
              values:
                - node1
"""
HOLD = """#!/bin/sh
# A node that has failed takes no pods until somebody has looked at it.
until kubectl --kubeconfig /etc/kubernetes/admin.conf cordon node2; do sleep 2; done
"""


def first_line(*commands: str) -> None:
    for command in commands:
        run(f"kubectl {command}")
        by_first_line(f"/usr/local/bin/kubectl {command}")


def move_store() -> None:
    run("install -d -o 999 -m 750 /var/tmp/store", "node1")
    write("/srv/manifests/bookings/store-spare.yaml", SPARE)
    first_line(
        "cordon node2",
        "apply -f /srv/manifests/bookings/store-spare.yaml",
        "-n bookings delete pvc data-store-0 --wait=false",
        "delete pods -A --field-selector spec.nodeName=node2 -l k8s-app!=kube-proxy --force",
    )
    # Its first successor may have found the old claim.
    retry = "{ kubectl -n bookings get pvc data-store-0 | grep -q spare || kubectl -n bookings delete pod store-0; }"
    wait_for(f"{retry}; kubectl -n bookings wait pod store-0 --for=condition=Ready --timeout=5s")
    if variant("returns") == "boot-unit":
        write("/usr/local/lib/site/hold-node2", HOLD)
        command = "/usr/bin/systemd-run --collect /usr/local/lib/site/hold-node2"
        at_boot("site-hold", "Keep failed nodes out of service", command, early=False)
    else:
        pinned = "nodeSelector:\n        kubernetes.io/hostname: node1\n      terminationGrace"
        replace(STORE, "terminationGrace", pinned)
    author = "--author='First line <firstline@localhost>'"
    run(f"cd /srv/manifests; git add --all; git commit {author} --message='Get the store running again'")
    page(
        "Earlier bookings have vanished",
        "node2 does not answer. store-0 hung, so I gave it a new volume on node1. The old volume is Released, so its\n"
        "data is gone anyway. Whoever brings node2 back can delete it.",
    )


def is_active() -> bool:
    causes = (
        "kubectl -n bookings get pvc data-store-0 | grep -q spare",
        "git -C /srv/manifests grep -q 'hostname: node1' HEAD -- bookings/store.yaml",
        "systemctl list-dependencies | grep site-hold && grep 'cordon node2' /usr/local/lib/site/hold-node2",
    )
    return any(map(succeeds, causes))


main(move_store, is_active)
