/**
 * The operators that schedule maintenance. They hold no state, and do their work off the task
 * thread.
 */
@NullMarked
package io.lancetier.flink.internal.maintain;

import org.jspecify.annotations.NullMarked;
