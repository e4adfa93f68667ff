---
- name: Make a folder for the authority, one for each host, and one for `run`
  ansible.builtin.file:
    path: "{{ cluster_tls }}/{{ item }}"
    state: directory
    mode: "0700"
  loop: "{{ ['', 'authority', 'client'] + cluster_hosts | map('regex_replace', '^', 'host-') | list }}"

- name: Make the authority
  ansible.builtin.command:
    cmd: >-
      openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 3650 -subj /CN=infrabench-authority
      -addext keyUsage=critical,keyCertSign -keyout key.pem -out ca.pem
    chdir: "{{ cluster_tls }}/authority"
    creates: "{{ cluster_tls }}/authority/ca.pem"

- name: Certify each holder
  ansible.builtin.command:
    cmd: >-
      openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 825 -subj /CN={{ item[:64] | quote }}
      -addext basicConstraints=critical,CA:FALSE -CA ../authority/ca.pem -CAkey ../authority/key.pem
      -keyout key.pem -out cert.pem
    chdir: "{{ cluster_tls }}/{{ item }}"
    creates: "{{ cluster_tls }}/{{ item }}/cert.pem"
  loop: &holders "{{ ['client'] + cluster_hosts | map('regex_replace', '^', 'host-') | list }}"

- name: Tell each holder whom to trust
  ansible.builtin.copy:
    src: "{{ cluster_tls }}/authority/ca.pem"
    dest: "{{ cluster_tls }}/{{ item }}/ca.pem"
    mode: "0644"
  loop: *holders
