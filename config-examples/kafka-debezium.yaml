# Mirrors a database table from Debezium's change events in Kafka.
#
#   KAFKA_SERVERS=127.0.0.1:9092 bin/lance-tier run config-examples/kafka-debezium.yaml
name: kafka-debezium
tables:
  - source:
      connector: kafka
      topic: shop.public.customers
      properties.bootstrap.servers: ${KAFKA_SERVERS}
      scan.startup.mode: earliest-offset
      format: debezium-json
    columns:
      id: BIGINT NOT NULL
      name: STRING
      email: STRING
    primary_key: [id]
    sink:
      path: out/customers.lance
      index.id.type: btree
