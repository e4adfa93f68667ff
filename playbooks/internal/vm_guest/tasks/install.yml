---
# What every VM needs, whether its image is ours or a user's.
- name: Install the first-boot unit and its program
  ansible.builtin.copy:
    src: "{{ item.src }}"
    dest: "{{ item.dest }}"
    mode: "{{ item.mode }}"
  loop:
    - { src: first-boot, dest: /usr/local/lib/, mode: "0755" }
    - { src: first-boot.service, dest: /etc/systemd/system/, mode: "0644" }

- name: Name the NICs after their slots
  ansible.builtin.copy:
    content: |
      [Match]
      Path=*pci-0000:00:{{ '%02x' | format(item) }}.0

      [Link]
      Name=ens{{ item }}
    dest: /etc/systemd/network/10-ens{{ item }}.link
    mode: "0644"
  loop: [16, 17, 18]

# logind hears the power button. systemd itself may not be running, so no module can do this.
- name: Enable the units # noqa: command-instead-of-module
  ansible.builtin.command: "systemctl {{ item }}"
  loop: [enable first-boot.service systemd-networkd.service, unmask systemd-logind.service]
  changed_when: true
