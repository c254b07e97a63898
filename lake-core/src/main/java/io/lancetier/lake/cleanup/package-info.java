/** Removes old versions, after recording what sinks need to know of them. */
@NullMarked
package io.lancetier.lake.cleanup;

import org.jspecify.annotations.NullMarked;
