/** Wires the sink's operators together. Nothing in or below this package is public API. */
@NullMarked
package io.lancetier.flink.internal;

import org.jspecify.annotations.NullMarked;
