---
xrootd_audience: urn:site:federation
xrootd_registry: https://{{ xrootd_hub }}:8443
xrootd_namespace: "{{ xrootd_namespaces[inventory_hostname] }}"

xrootd_parts:
  hub:
    programs: [registry, fed-get]
    units: [registry.service, xrootd@director.service, xrootd@cache.service]
    folders: [/var/lib/registry, /var/cache/xrootd]
    settings:
      - { src: xrootd-cache.cfg.j2, dest: /etc/xrootd/xrootd-cache.cfg }
      - { src: xrootd-director.cfg.j2, dest: /etc/xrootd/xrootd-director.cfg }
      - { src: netrc.j2, dest: /etc/xrootd/pipeline.netrc, mode: "0600" }
  origin:
    programs: [token-issuer]
    units: [token-issuer.service, xrootd@origin.service]
    folders: [/var/lib/token-issuer, "/srv/origin/{{ xrootd_namespaces.get(inventory_hostname, '') }}"]
    settings:
      - { src: xrootd-origin.cfg.j2, dest: /etc/xrootd/xrootd-origin.cfg }
      - { src: token-issuer.conf.j2, dest: /etc/token-issuer.conf }
xrootd_part: "{{ xrootd_parts['hub' if inventory_hostname == xrootd_hub else 'origin'] }}"
