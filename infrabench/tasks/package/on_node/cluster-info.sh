# shellcheck shell=bash
# Sourced. Each function prints a value or nothing, and returns 0.

_syscraft_info() {
  awk -v key="$1=" 'index($0, key) == 1 { print substr($0, length(key) + 1); exit }' \
    /etc/syscraft/cluster-info 2>/dev/null || true
}

syscraft_node_host() { _syscraft_info "${1:-}"; }
syscraft_node_cluster_ip() { _syscraft_info "${1:-}_cluster_ip"; }
syscraft_node_bmc() { _syscraft_info "${1:-}_bmc"; }
syscraft_discover_bmc_ip() { syscraft_node_bmc "$(uname -n)"; }

# Takes a node's name or address. The ssh options that follow are not needed, so the node may be off.
syscraft_remote_discover_bmc_ip() {
  local host=${1:-} address key
  read -r address _ < <(getent hosts "${host#*@}") || address=${host#*@}
  [[ $address != 127.0.0.1 && $address != ::1 ]] || address=$(syscraft_node_host "$(uname -n)")
  key=$(awk -F= -v address="$address" '$2 == address { print $1; exit }' /etc/syscraft/cluster-info 2>/dev/null) || true
  [[ -z $key ]] || syscraft_node_bmc "${key%_cluster_ip}"
}
