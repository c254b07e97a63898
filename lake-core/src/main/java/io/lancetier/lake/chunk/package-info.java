/** Stores a document as one row for each of its chunks. */
@NullMarked
package io.lancetier.lake.chunk;

import org.jspecify.annotations.NullMarked;
