---
trusted_programs: [pgbouncer]
