/** Debezium's events, with their types and their unchanged values. */
@NullMarked
package io.lancetier.formats.debezium;

import org.jspecify.annotations.NullMarked;
