/** Single data files, and rows by where they lie in them. */
@NullMarked
package io.lancetier.engine.file;

import org.jspecify.annotations.NullMarked;
