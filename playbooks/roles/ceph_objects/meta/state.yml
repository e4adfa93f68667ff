---
trusted_programs: [object-server]
