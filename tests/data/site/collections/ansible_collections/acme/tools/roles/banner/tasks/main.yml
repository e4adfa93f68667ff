- name: Ask as another user
  acme.tools.whoami:
  become_user: nobody
  register: banner_user

- name: Write the banner
  ansible.builtin.template:
    src: banner.j2
    dest: /etc/banner
    mode: "0644"
