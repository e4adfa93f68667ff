---
churn:
  files: [/var/lib/ledger/ledger.db, /var/lib/ledger/ledger.db-wal, /var/lib/ledger/ledger.db-shm]
trusted_programs: [ledgerd, sqlite3]
