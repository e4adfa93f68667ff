title: A reporting job holds every connection of the database
tags: [functional, cascade]
# The job takes each free slot at once. Otherwise the shop would work for a while after a restart of the database.
faults:
  - kind: script
    node: node2
    script: job.sh
    env:
      JOB: sales-report
      DESCRIPTION: Sales report
      PROGRAM: |
        export PGPASSWORD=${secret.postgresql_reports}
        cd / && exec setpriv --reuid=postgres --regid=postgres --init-groups python3 - <<'EOF'
        import contextlib, time, psycopg2

        def make_room():
            with contextlib.suppress(psycopg2.Error), contextlib.closing(psycopg2.connect(user="postgres")) as admin:
                admin.cursor().execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename NOT IN ('postgres', 'reports')")

        reports = []
        while True:
            try:
                reports.append(psycopg2.connect(host="localhost", user="reports", dbname="shop"))
            except psycopg2.Error as error:
                time.sleep(0.2)
                if "connection slots" not in str(error):
                    continue
            make_room()
        EOF
may_change:
  processes: ["sales-report.service: *"]
truth:
  - component: postgresql
    level: application
    type: [resource-exhaustion, dependency-problem]
evidence:
  - { stage: symptom, signal: alerts, name: HighErrorRate, service: storefront }
  - { stage: intermediate, signal: logs, service: postgresql, text: connection slots|too many clients }
  - { stage: root-cause, signal: metrics, name: pg_sessions_open, text: account=reports, above: 20 }
