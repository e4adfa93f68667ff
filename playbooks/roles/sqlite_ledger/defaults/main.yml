---
# Commits stay in the WAL until it has this many pages, or the service stops cleanly.
sqlite_ledger_checkpoint_pages: 10000
# Entries that the database starts with.
sqlite_ledger_opening_entries: 1000
