---
- name: Fill the working copy
  when: inventory_hostname == 'node0'
  block:
    - name: Write the site's Puppet code
      ansible.builtin.copy:
        src: site/
        dest: /srv/puppet/
        mode: "0644"
        directory_mode: "0755"

    - name: Make the folder for MUNGE keys
      ansible.builtin.file:
        path: /srv/puppet/modules/munge/files
        state: directory
        mode: "0700"

    - name: Put the cluster's key in it
      ansible.builtin.copy:
        src: /etc/munge/munge.key
        remote_src: true
        dest: /srv/puppet/modules/munge/files/gen7.key
        mode: "0600"
