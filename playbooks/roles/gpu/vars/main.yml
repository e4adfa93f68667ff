---
gpu_units: [gpu-driver, gpu-fabricmanager, gpu-exporter]
gpu_packages: [gpu-kernel-module, gpu-libraries, gpu-fabricmanager]
gpu_shelf: /var/cache/gpu-packages
gpu_commands: { nvidia-smi: gpudriver.smi, gpustat: gpustat, nvitop: nvitop }
gpu_real: "{{ gpu_survey.stdout | from_json }}"
# A container's kernel log is the controller's. Beside real GPUs, a made-up Xid could set off a site's own remedies.
gpu_owns_kernel_log: "{{ not gpu_real.in_container and not gpu_real.gpus }}"
