---
pg_sessions:
  query: >-
    SELECT usename AS account, count(*) AS open, count(*) FILTER (WHERE wait_event_type = 'Lock') AS blocked,
    coalesce(max(extract(epoch FROM now() - xact_start)), 0) AS oldest_transaction_seconds
    FROM pg_stat_activity WHERE backend_type = 'client backend' GROUP BY 1
  metrics:
    - account: { usage: LABEL }
    - open: { usage: GAUGE, description: Connections }
    - blocked: { usage: GAUGE, description: Those that wait for a lock }
    - oldest_transaction_seconds: { usage: GAUGE, description: The age of the oldest open transaction }
pg_table:
  query: SELECT relname AS table, seq_tup_read AS rows_scanned_total, coalesce(idx_scan, 0) AS index_scans_total FROM pg_stat_user_tables
  metrics:
    - table: { usage: LABEL }
    - rows_scanned_total: { usage: COUNTER, description: Rows read by sequential scans }
    - index_scans_total: { usage: COUNTER, description: Index scans }
