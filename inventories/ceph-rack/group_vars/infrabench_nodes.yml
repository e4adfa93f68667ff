# Set both to true once you accept them: an agent may destroy all that is on these hosts,
# and can reach whatever they can.
infrabench_disposable: false
infrabench_accept_unsealed: false

ansible_user: ops
# A re-imaged host has new host keys, unless your provisioner keeps them. If it does not, have
# reimage.yml renew this file.
ansible_ssh_common_args: -o UserKnownHostsFile=/etc/infrabench/ceph-rack.known_hosts
cluster_nic: ens2f1

bmc_protocol: redfish
bmc_username: root
# Better: paste the output of `ansible-vault encrypt_string`, and pass --vault-password-file.
bmc_password: "{{ lookup('env', 'BMC_PASSWORD') }}"

reimage_playbook: reimage.yml
# Files in which two fresh installations may differ, beside the machine id, host keys and /boot.
reimage_may_change: [/etc/netplan/*]
