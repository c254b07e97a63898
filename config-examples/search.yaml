# Tiers text and embeddings into a table with a BTree, a full-text and a vector index.
#
#   bin/lance-tier run config-examples/search.yaml
#   bin/lance-tier scan config-examples/out/search.lance --nearest embedding=0,0,0,0,1,0,0,0 --limit 3
name: search
flink:
  parallelism.default: 2
tables:
  - source:
      connector: filesystem
      path: data/notes.jsonl
      format: json
      # With the next line the job keeps watching a folder, and the indexes follow as rows arrive.
      # source.monitor-interval: 10s
    columns:
      id: BIGINT NOT NULL
      topic: STRING
      text: STRING
      embedding: ARRAY<FLOAT>
    sink:
      path: out/search.lance
      embedding.arrow.fixed-size-list.size: 8
      index.id.type: btree
      index.text.type: inverted
      index.embedding.type: ivf_pq
      index.embedding.metric: cosine
