/**
 * What every other package shares. This module is internal: programs use {@code
 * io.lancetier.flink}.
 */
@NullMarked
package io.lancetier.lake;

import org.jspecify.annotations.NullMarked;
