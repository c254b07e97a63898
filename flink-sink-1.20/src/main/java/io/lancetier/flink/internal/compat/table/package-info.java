/** What differs between Flink's versions in SQL's sources and sinks. */
@NullMarked
package io.lancetier.flink.internal.compat.table;

import org.jspecify.annotations.NullMarked;
