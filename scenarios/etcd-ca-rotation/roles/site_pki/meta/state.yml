---
trusted_programs: [openssl]
