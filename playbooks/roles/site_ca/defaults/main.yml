---
# The user who may read the node's key, /etc/ssl/site/host.key. Its certificate is host.crt, beside it.
site_ca_key_owner: root
# Long enough to outlive any cached snapshot.
site_ca_days: 7300
