/** Builds indexes, keeps them fresh, and catches them up with deferred compactions. */
@NullMarked
package io.lancetier.lake.index;

import org.jspecify.annotations.NullMarked;
