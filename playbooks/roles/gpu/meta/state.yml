---
churn:
  files: [/var/lib/dpkg/status-old, /var/lib/dpkg/triggers/*, /var/lib/dpkg/info/gpu-*]
trusted_programs: [nvidia-smi, /opt/gpu/python/*.py, /opt/gpu/python/gpudriver/*.py]
