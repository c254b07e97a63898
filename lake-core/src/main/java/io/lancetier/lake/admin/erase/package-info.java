/** Erasing rows, and then their bytes. */
@NullMarked
package io.lancetier.lake.admin.erase;

import org.jspecify.annotations.NullMarked;
