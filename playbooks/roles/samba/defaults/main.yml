---
# The folder that is served as //NODE/share. Guests may read it, and upload to its inbox/.
samba_path: /srv/share
# Standing files of random bytes. Each entry has a `name` with one %d in it, a `count` and a `size_kb`.
samba_documents: []
