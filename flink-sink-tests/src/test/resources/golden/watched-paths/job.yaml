flink:
  execution.checkpointing.interval: 200ms
tables:
  - source: {connector: filesystem, path: in, format: json, source.monitor-interval: 100ms}
    columns: {id: BIGINT}
    sink: {path: t.lance, maintenance.enabled: false}
