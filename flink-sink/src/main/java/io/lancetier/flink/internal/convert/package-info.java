/** Maps Flink's types and values onto Arrow's. */
@NullMarked
package io.lancetier.flink.internal.convert;

import org.jspecify.annotations.NullMarked;
