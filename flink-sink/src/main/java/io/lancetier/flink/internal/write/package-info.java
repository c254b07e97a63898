/** The sink's writer, and its metrics. */
@NullMarked
package io.lancetier.flink.internal.write;

import org.jspecify.annotations.NullMarked;
