/** Conditions on rows, and the SQL that makes the engine evaluate them rightly. */
@NullMarked
package io.lancetier.engine.filter;

import org.jspecify.annotations.NullMarked;
