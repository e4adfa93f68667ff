---
trusted_programs: [mdadm, findmnt, readlink, grep, blkid]
read_only:
  commands:
    - mdadm --detail --scan --verbose
