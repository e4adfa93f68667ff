---
churn:
  files: ["/var/lib/samba/*", "/srv/*/inbox/*"]
  processes: ["smbd.service: *"]
trusted_programs: [smbd, stat, findmnt]
read_only:
  commands:
    - smbstatus
    - testparm -s
