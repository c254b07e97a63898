# Tiers 1,000 generated notes with 8-dimensional embeddings into a Lance table.
#
#   bin/lance-tier run config-examples/quickstart.yaml
#   bin/lance-tier scan config-examples/out/notes.lance --limit 3
name: quickstart
tables:
  - source:
      connector: filesystem
      path: data/notes.jsonl
      format: json
    columns:
      id: BIGINT NOT NULL
      topic: STRING
      text: STRING
      created: TIMESTAMP(3)
      embedding: ARRAY<FLOAT>
    sink:
      path: out/notes.lance
      embedding.arrow.fixed-size-list.size: 8
