# Tiers JSON events from Kafka. A message that does not fit goes to a dead-letter table.
#
#   KAFKA_SERVERS=127.0.0.1:9092 bin/lance-tier run config-examples/kafka-events.yaml
name: kafka-events
tables:
  - source:
      connector: kafka
      topic: events
      properties.bootstrap.servers: ${KAFKA_SERVERS}
      # Flink's default would also read messages of transactions that were aborted.
      properties.isolation.level: read_committed
      scan.startup.mode: earliest-offset
      format: json
    columns:
      id: BIGINT NOT NULL
      kind: STRING
      time: TIMESTAMP_LTZ(3)
      tags: ARRAY<STRING>
    sink:
      path: out/events.lance
      on_bad_row: dead_letter
      dead_letter_path: out/events-dead-letters.lance
      index.kind.type: bitmap
