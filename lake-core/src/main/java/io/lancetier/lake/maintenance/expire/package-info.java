/** Deletes the rows that are older than a table's rule allows. */
@NullMarked
package io.lancetier.lake.maintenance.expire;

import org.jspecify.annotations.NullMarked;
