---
trusted_programs: [mdadm, findmnt, readlink, grep, blkid]
