---
# The sections of haproxy.cfg that follow `global`.
haproxy_sections: ""
