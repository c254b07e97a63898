# Keeps a semantic search over a PostgreSQL table of documents. See docs/guides/embeddings.md.
#
#   export KAFKA_SERVERS=127.0.0.1:9092 EMBEDDINGS_URL=http://localhost:11434/v1
#   bin/lance-tier run config-examples/postgres-search.yaml
mirrors:
  - source:
      connector: kafka
      topic-pattern: 'shop\.public\.articles'
      properties.bootstrap.servers: ${KAFKA_SERVERS}
      format: debezium-json
    sink:
      warehouse: out/search
      chunk.column: body
      chunk.size: 800
      chunk.overlap: 100
      vector.embed.from: body
      vector.embed.model: all-minilm
      vector.embed.endpoint: ${EMBEDDINGS_URL}
      index.vector.type: ivf_flat
      index.vector.metric: cosine
      index.body.type: inverted
