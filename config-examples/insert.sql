-- Writes 1,000 generated rows to /tmp/lance-tier/default_database/docs.lance.
-- With the bundle jar in Flink's lib folder: bin/sql-client.sh -f insert.sql
SET 'execution.checkpointing.interval' = '10s';
SET 'table.dml-sync' = 'true';

CREATE TEMPORARY TABLE generated (id BIGINT, text STRING, x FLOAT) WITH (
  'connector' = 'datagen',
  'number-of-rows' = '1000',
  'fields.id.kind' = 'sequence',
  'fields.id.start' = '1',
  'fields.id.end' = '1000',
  'fields.x.min' = '0',
  'fields.x.max' = '1'
);

CREATE TEMPORARY TABLE docs (id BIGINT NOT NULL, text STRING, embedding ARRAY<FLOAT>) WITH (
  'connector' = 'lance',
  'warehouse' = '/tmp/lance-tier',
  'embedding.arrow.fixed-size-list.size' = '4'
);

INSERT INTO docs SELECT id, text, ARRAY[x, x * x, 1 - x, -x] FROM generated;
