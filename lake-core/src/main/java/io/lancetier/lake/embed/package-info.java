/** Keeps each vector null, or true to its row's text and its column's model. */
@NullMarked
package io.lancetier.lake.embed;

import org.jspecify.annotations.NullMarked;
