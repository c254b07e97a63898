/** The facts that this project keeps in a table's metadata, so that all of its writers agree. */
@NullMarked
package io.lancetier.lake.metadata;

import org.jspecify.annotations.NullMarked;
