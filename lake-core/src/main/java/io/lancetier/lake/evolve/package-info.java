/** How a table's columns and key follow its streams and statements. */
@NullMarked
package io.lancetier.lake.evolve;

import org.jspecify.annotations.NullMarked;
