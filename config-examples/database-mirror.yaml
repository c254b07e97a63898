# Mirrors every table of a PostgreSQL database, with no Kafka between. See docs/guides/databases.md.
#
#   DB_URL=postgresql://127.0.0.1:5432/shop DB_USER=mirror DB_PASSWORD=... bin/lance-tier run config-examples/database-mirror.yaml
mirrors:
  - source:
      connector: postgres
      url: ${DB_URL}
      username: ${DB_USER}
      password: ${DB_PASSWORD}
    sink:
      warehouse: out/database
