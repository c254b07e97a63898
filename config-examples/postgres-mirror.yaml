# Mirrors every table of a PostgreSQL database from Debezium's events in Kafka. See docs/guides/mirrors.md.
#
#   KAFKA_SERVERS=127.0.0.1:9092 bin/lance-tier run config-examples/postgres-mirror.yaml
mirrors:
  - source:
      connector: kafka
      topic-pattern: 'shop\..*'
      properties.bootstrap.servers: ${KAFKA_SERVERS}
      format: debezium-json
    sink:
      warehouse: out/shop
    overrides:
      # embedding is a pgvector column. An array of floats also needs embedding.arrow.fixed-size-list.size.
      public.docs: {index.body.type: inverted, index.embedding.type: ivf_flat}
