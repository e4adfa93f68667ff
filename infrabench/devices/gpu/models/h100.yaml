vendor: nvidia
name: NVIDIA H100 80GB HBM3
architecture: Hopper
compute_capability: [9, 0]
pci_device: 0x233010DE
pcie_generation: 5
buses: ["18", "2A", "3A", "5D", "9A", "AB", "BA", "DB"]
serial_prefix: "1654"
firmware: 96.00.99.00.01
memory_mb: 81559
clock_mhz: 1980
throttled_clock_mhz: 345
memory_clock_mhz: 2619
idle_watts: 72
limit_watts: 700
slowdown_celsius: 89
shutdown_celsius: 95
links: 18
link_mb_s: 26562
