---
# One group for each control group. Prometheus makes the unit's name of it.
process_names:
  - name: "{{.Cgroups}}"
    cmdline: [.+]
