---
- name: Install the tool that issues certificates
  ansible.builtin.copy:
    src: pki-issue
    dest: /usr/local/sbin/pki-issue
    mode: "0755"
  when: inventory_hostname == 'ops'

- name: Make the authority, and give everybody a certificate
  ansible.builtin.shell:
    cmd: |
      set -eo pipefail
      install -d -m 700 /srv/pki/old /root/.etcd /etc/settings-api
      cd /srv/pki/old
      openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -keyout ca.key -out ca.crt -days 3650 -subj '/CN=etcd CA 1'
      for folder in /root/.etcd /etc/settings-api; do
        cp ca.crt $folder
        pki-issue old ops >$folder/client.pem
      done
      for node in {{ groups.etcd | join(' ') }}; do
        ssh $node 'install -D -m 644 /dev/stdin /etc/etcd/tls/ca.crt' <ca.crt
        pki-issue old $node | ssh $node 'cd /etc/etcd/tls; install -o etcd -m 600 /dev/stdin member.key; openssl x509 -in member.key -out member.crt'
      done
    executable: /bin/bash
    creates: /srv/pki/old/ca.crt
  when: inventory_hostname == 'ops'
