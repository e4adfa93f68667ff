vendor: nvidia
name: NVIDIA A100-SXM4-80GB
architecture: Ampere
compute_capability: [8, 0]
pci_device: 0x20B210DE
pcie_generation: 4
buses: ["07", "0F", "47", "4E", "87", "90", "B7", "BD"]
serial_prefix: "1322"
firmware: 92.00.45.00.05
memory_mb: 81920
clock_mhz: 1410
throttled_clock_mhz: 210
memory_clock_mhz: 1593
idle_watts: 61
limit_watts: 400
slowdown_celsius: 89
shutdown_celsius: 92
links: 12
link_mb_s: 25000
