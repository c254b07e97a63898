/** The columns that the engine can store, and how it is told to store them. */
@NullMarked
package io.lancetier.engine.schema;

import org.jspecify.annotations.NullMarked;
