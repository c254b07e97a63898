/**
 * Arrow schemas and values: what the engine takes safely, how a stream fits a table, and keys as
 * bytes.
 */
@NullMarked
package io.lancetier.lake.schema;

import org.jspecify.annotations.NullMarked;
