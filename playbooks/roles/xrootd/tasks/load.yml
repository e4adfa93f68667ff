---
- name: Join the federation
  when: inventory_hostname in xrootd_namespaces
  block:
    - name: Publish an object that is always there
      ansible.builtin.copy:
        content: "This is /{{ xrootd_namespace }}.\n"
        dest: /srv/origin/{{ xrootd_namespace }}/README
        owner: xrootd
        group: xrootd
        mode: "0644"

    - name: Read the origin's public key
      ansible.builtin.command: token-issuer public-key
      register: xrootd_public_key
      changed_when: false

    - name: Register the namespace, and approve it
      ansible.builtin.shell:
        cmd: registry register {{ xrootd_namespace }} {{ inventory_hostname }} && registry approve {{ xrootd_namespace }}
        stdin: "{{ xrootd_public_key.stdout | from_json | to_json }}"
        creates: /var/lib/registry/{{ xrootd_namespace }}.json
      delegate_to: "{{ xrootd_hub }}"
