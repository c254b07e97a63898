/** The SQL connector. */
@NullMarked
package io.lancetier.flink.internal.sql;

import org.jspecify.annotations.NullMarked;
