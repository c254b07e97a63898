/**
 * The public API: {@link io.lancetier.flink.LanceSink}, its builder and its mapper. Every other
 * package is internal.
 */
@NullMarked
package io.lancetier.flink;

import org.jspecify.annotations.NullMarked;
