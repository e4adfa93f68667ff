ansible_host: 192.0.2.30
bmc_address: 198.51.100.30
# For a self-signed certificate. `doctor -i` shows the fingerprint that it saw; compare it with the BMC's own.
bmc_certificate_sha256: "0000000000000000000000000000000000000000000000000000000000000030"
maas_system_id: abc030
