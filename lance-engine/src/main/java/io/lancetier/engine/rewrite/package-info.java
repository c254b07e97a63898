/** Rewrites fragments for compaction, and checks the result. */
@NullMarked
package io.lancetier.engine.rewrite;

import org.jspecify.annotations.NullMarked;
