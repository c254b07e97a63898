/** Turns rows into Arrow batches, and batches into data files that no version names yet. */
@NullMarked
package io.lancetier.lake.write;

import org.jspecify.annotations.NullMarked;
