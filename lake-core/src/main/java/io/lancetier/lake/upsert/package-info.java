/**
 * Reduces a changelog to the last change of each key, and finds the rows that those changes
 * replace, in bounded memory.
 */
@NullMarked
package io.lancetier.lake.upsert;

import org.jspecify.annotations.NullMarked;
