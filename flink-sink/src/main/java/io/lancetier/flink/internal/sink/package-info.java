/** Puts the operators of a sink together. */
@NullMarked
package io.lancetier.flink.internal.sink;

import org.jspecify.annotations.NullMarked;
