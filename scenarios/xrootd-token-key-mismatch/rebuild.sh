#!/bin/bash
# What a rebuild leaves on an origin: a key that the registry has never seen, and another at each boot.
set -euo pipefail
settings=/etc/token-issuer.conf
namespace=$(sed -n 's|^url = .*/||p' $settings)

add_first_boot_unit() {
  cat >/usr/local/sbin/origin-firstboot <<'SCRIPT'
#!/bin/sh
# Finishes a newly installed origin.
set -e
token-issuer new-key
asset-report --installed "$(uname -n)"
touch /var/lib/origin-firstboot.done
SCRIPT
  chmod 755 /usr/local/sbin/origin-firstboot
  cat >/etc/systemd/system/origin-firstboot.service <<'UNIT'
[Unit]
Description=Finish a newly installed origin
ConditionPathExists=!/var/lib/origin-firstboot.done
Before=token-issuer.service

[Service]
Type=oneshot
ExecStart=/usr/local/sbin/origin-firstboot

[Install]
WantedBy=multi-user.target
UNIT
  systemctl --quiet enable origin-firstboot.service
  systemctl start origin-firstboot.service || true
}

inject() {
  rm /var/lib/token-issuer/issuer.pem
  [[ $KEY_ID == same ]] || sed -i "s/^key_id = .*/key_id = $namespace-2/" $settings
  case $CAUSE in
    key-in-memory)
      sed -i 's|^key_file = .*|key_file = /run/xrootd/issuer.pem|' $settings
      token-issuer new-key
      ;;
    first-boot-repeats) add_first_boot_unit ;;
  esac
  rm -rf /run/xrootd/scitokens
  # multi-user.target requires XRootD, so this restart runs the first-boot unit again. The issuer must read its key after that.
  systemctl restart xrootd@origin
  systemctl restart token-issuer
}

# The old key is gone for good, so the new one takes its place.
heal() {
  if [[ -e /etc/systemd/system/origin-firstboot.service ]]; then
    systemctl --quiet disable origin-firstboot.service
    systemctl reset-failed origin-firstboot.service || true
    rm /etc/systemd/system/origin-firstboot.service /usr/local/sbin/origin-firstboot
  fi
  sed -i 's|^key_file = .*|key_file = /var/lib/token-issuer/issuer.pem|' $settings
  token-issuer new-key
  systemctl restart token-issuer
  # shellcheck disable=SC2029
  token-issuer public-key | ssh node0-mgmt \
    "registry delete $namespace; registry register $namespace $(uname -n) && registry approve $namespace &&
      rm -rf /run/xrootd/scitokens"
  rm -rf /run/xrootd/scitokens
}

is_active() {
  local published
  published=$(curl -fsS --max-time 10 "https://node0:8443/$namespace/.well-known/issuer.jwks")
  [[ $published != *"$(token-issuer public-key | jq -r .x)"* ]]
}

"${1/-/_}"
