/** The commits that change a table's rows, columns and settings. */
@NullMarked
package io.lancetier.engine.change;

import org.jspecify.annotations.NullMarked;
