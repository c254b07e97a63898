/** The right to maintain a table, which commits and changes of columns heed. */
@NullMarked
package io.lancetier.lake.lease;

import org.jspecify.annotations.NullMarked;
