---
version: 5
defaults:
  datadir: data
  data_hash: yaml_data
hierarchy:
  - name: One node
    path: "nodes/%{facts.networking.hostname}.yaml"
  - name: Hardware, from the asset database
    path: inventory.yaml
  - name: Every node
    path: common.yaml
