# Tiers a Fluss log table and a Fluss primary-key table in one job, to
# out/warehouse/shop/orders.lance and out/warehouse/shop/customers.lance.
#
#   FLUSS_SERVERS=127.0.0.1:9123 bin/lance-tier run config-examples/fluss.yaml
name: fluss
tables:
  - source:
      connector: fluss
      bootstrap.servers: ${FLUSS_SERVERS}
      database: shop
      table: orders
    columns:
      id: BIGINT
      item: STRING
    sink:
      warehouse: out/warehouse

  - source:
      connector: fluss
      bootstrap.servers: ${FLUSS_SERVERS}
      database: shop
      table: customers
    columns:
      id: BIGINT NOT NULL
      name: STRING
    primary_key: [id]
    sink:
      warehouse: out/warehouse
