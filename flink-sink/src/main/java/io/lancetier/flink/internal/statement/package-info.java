/** The jobs of SQL statements that commit once. */
@NullMarked
package io.lancetier.flink.internal.statement;

import org.jspecify.annotations.NullMarked;
