---
- name: Give it a certificate and a place for receipts
  when: inventory_hostname == shop_services.payment.node
  block:
    - name: Install the tool that issues the certificate
      ansible.builtin.copy:
        src: shop-issue-certificate
        dest: /usr/local/sbin/
        mode: "0755"

    - name: Issue it
      ansible.builtin.command:
        cmd: shop-issue-certificate
        creates: /etc/shop/tls/payment.crt

    - name: Read the authority's certificate
      ansible.builtin.slurp:
        src: /etc/shop/tls/ca.crt
      register: shop_authority

    - name: Make the folder for receipts
      ansible.builtin.file:
        path: /var/lib/receipts
        state: directory
        owner: shop
        mode: "0755"

- name: Have its callers trust that authority
  ansible.builtin.copy:
    content: "{{ hostvars[shop_services.payment.node].shop_authority.content | b64decode }}"
    dest: /etc/shop/ca.crt
    mode: "0644"
