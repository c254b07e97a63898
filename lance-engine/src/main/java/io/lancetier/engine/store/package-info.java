/** Where a table is, and how calls into its store fail. */
@NullMarked
package io.lancetier.engine.store;

import org.jspecify.annotations.NullMarked;
