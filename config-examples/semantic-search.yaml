# Cuts notes into chunks, and keeps a vector and a full-text index for each. See docs/guides/embeddings.md.
# Any server that speaks OpenAI's /embeddings will do. This one is Ollama, after 'ollama pull all-minilm'.
#
#   export EMBEDDINGS_URL=http://localhost:11434/v1
#   bin/lance-tier run config-examples/semantic-search.yaml
#   bin/lance-tier scan config-examples/out/semantic.lance --similar vector='something to eat' \
#     -o vector.embed.endpoint=$EMBEDDINGS_URL --columns id,text --limit 3
name: semantic-search
tables:
  - source: {connector: filesystem, path: data/notes.jsonl, format: json}
    columns: {id: BIGINT NOT NULL, topic: STRING, text: STRING}
    primary_key: [id]
    sink:
      path: out/semantic.lance
      chunk.column: text
      vector.embed.from: text
      vector.embed.model: all-minilm
      vector.embed.endpoint: ${EMBEDDINGS_URL}
      # vector.embed.api_key: ${EMBEDDINGS_KEY}
      index.vector.type: ivf_flat
      index.vector.metric: cosine
      index.text.type: inverted
