---
mount_point_path: /srv/documents
