---
# The simulated driver's packages are kept on the node at each version. The first is installed.
gpu_driver_versions: [550.90.07, 550.127.05]
gpu_exporter_port: 9400
# Installed on a host with real GPUs and no driver. On Debian they are in non-free; Ubuntu has other names.
gpu_real_driver_packages: [nvidia-driver, nvidia-smi]
