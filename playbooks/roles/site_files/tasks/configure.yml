---
# One archive is much quicker than a copy of each file.
- name: Unpack the site's files
  ansible.builtin.shell:
    cmd: set -o pipefail; base64 -d | tar -xmC / --no-same-owner --no-overwrite-dir
    executable: /bin/bash
    stdin: "{{ lookup('ansible.builtin.pipe', 'tar -c --mode=u=rwX,go=rX --exclude=__pycache__ -C ' ~ item | quote ~ ' . | base64') }}"
  loop: "{{ site_files_trees }}"
  changed_when: true

- name: Make the scripts executable, and start the units that have an [Install] section
  ansible.builtin.shell:
    cmd: |
      set -e
      for file in {{ site_files_paths | map('quote') | join(' ') }}; do
        [ "$(head -c 2 "$file")" != '#!' ] || chmod 755 "$file"
      done
      systemctl daemon-reload
      for unit in {{ site_files_units | map('quote') | join(' ') }}; do
        grep -qxF '[Install]' "/etc/systemd/system/$unit" || continue
        systemctl enable "$unit"
        systemctl restart "$unit"
      done
  when: site_files_paths | length > 0
  changed_when: true
