/**
 * Reads PostgreSQL and MySQL directly, with Debezium's connectors: a snapshot, and then the log.
 */
@NullMarked
package io.lancetier.formats.database;

import org.jspecify.annotations.NullMarked;
