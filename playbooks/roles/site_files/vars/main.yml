---
site_files_source: "{{ lookup('ansible.builtin.env', 'INFRABENCH_SITE_FILES') }}"
site_files_trees: "{{ (['all'] + group_names + [inventory_hostname]) | map('regex_replace', '^', site_files_source ~ '/') | select('directory') }}"
site_files_paths: >-
  {{ query('ansible.builtin.lines', 'find ' ~ site_files_trees | map('quote') | join(' ') ~ ' -type f -not -name "*.pyc" -printf "/%P\n"')
  if site_files_trees else [] }}
site_files_units: "{{ site_files_paths | select('match', '/etc/systemd/system/[^/@]+[.](service|timer)$') | map('basename') }}"
