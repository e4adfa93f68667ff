---
modules:
  ping:
    prober: icmp
    icmp: { preferred_ip_protocol: ip4 }
  port:
    prober: tcp
    tcp: { preferred_ip_protocol: ip4 }
  page:
    prober: http
    http: { preferred_ip_protocol: ip4 }
