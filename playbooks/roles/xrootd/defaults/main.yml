---
# List the role `site_ca` first, with `site_ca_key_owner: xrootd`.

# Runs the registry, the director and the cache.
xrootd_hub: "{{ groups['all'] | first }}"
# Origin node -> its namespace; at most four, which is all that the director's static routes allow.
# Give them names of one length: XRootD 5.5 finds no route for a path shorter than the longest name.
xrootd_namespaces: {}
# What a client shows an origin's token issuer, as the user `pipeline`.
xrootd_client_secret: "{{ undef(hint='set xrootd_client_secret in stack.vars') }}"
