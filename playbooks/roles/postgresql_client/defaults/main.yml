---
# Root's connection services, as in `psql service=NAME`: each name maps to libpq's keywords.
postgresql_client_services: {}
