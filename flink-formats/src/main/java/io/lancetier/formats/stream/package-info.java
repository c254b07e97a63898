/** The operators that take change events from a source to a sink. */
@NullMarked
package io.lancetier.formats.stream;

import org.jspecify.annotations.NullMarked;
