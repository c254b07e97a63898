/**
 * Reads text and JSON as values, strictly. Flink's own formats wrap a TINYINT, turn a DECIMAL that
 * overflows into null, and name neither file nor line.
 */
@NullMarked
package io.lancetier.formats.value;

import org.jspecify.annotations.NullMarked;
