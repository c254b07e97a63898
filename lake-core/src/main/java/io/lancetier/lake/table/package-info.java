/**
 * The only package that calls the Lance SDK, so that each of the engine's traps is handled once.
 */
@NullMarked
package io.lancetier.lake.table;

import org.jspecify.annotations.NullMarked;
