/** A table, its versions, and what they hold. */
@NullMarked
package io.lancetier.engine.table;

import org.jspecify.annotations.NullMarked;
