/** Builds indexes, and reads their files. */
@NullMarked
package io.lancetier.engine.index;

import org.jspecify.annotations.NullMarked;
