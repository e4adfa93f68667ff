---
- name: Pack it
  ansible.builtin.command:
    argv: ["{{ playbook_dir }}/cluster/pack.sh", "{{ cluster_tls }}/source.tar"]
  delegate_to: localhost
  become: false
  run_once: true # noqa: run-once[task]
  changed_when: false

- name: Make its folders
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    mode: "0755"
  loop: ["{{ cluster_home }}", /etc/infrabench]

- name: Send it
  ansible.builtin.copy:
    src: "{{ cluster_tls }}/source.tar"
    dest: "{{ cluster_home }}/source.tar"
    mode: "0600"

- name: Ask whether that is what is installed
  ansible.builtin.command: cmp -s {{ cluster_home }}/source.tar {{ cluster_home }}/installed.tar
  register: cluster_compared
  changed_when: false
  failed_when: false

# A file left from an earlier copy would change the scenarios' digests.
- name: Replace the earlier copy, and set it up
  ansible.builtin.shell:
    cmd: |
      set -e
      rm -rf infrabench playbooks scenarios scripts vagrant verifiers
      tar -xmf source.tar
      scripts/setup
      cp source.tar installed.tar
    chdir: "{{ cluster_home }}"
  when: cluster_compared.rc != 0
  changed_when: true
  register: cluster_installed
