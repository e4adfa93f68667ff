ansible_host: 192.0.2.31
bmc_address: 198.51.100.31
# For a self-signed certificate. `doctor -i` shows the fingerprint that it saw; compare it with the BMC's own.
bmc_certificate_sha256: "0000000000000000000000000000000000000000000000000000000000000031"
maas_system_id: abc031
# Scenarios overwrite these. Each must be empty; stable names keep them apart from the system disk.
spare_disks:
  - /dev/disk/by-path/pci-0000:3b:00.0-nvme-1
  - /dev/disk/by-path/pci-0000:3c:00.0-nvme-1
