/** Finds a source's files, and follows those of a watched folder as they grow and move. */
@NullMarked
package io.lancetier.formats.files;

import org.jspecify.annotations.NullMarked;
