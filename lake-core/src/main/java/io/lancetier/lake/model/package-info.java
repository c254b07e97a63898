/** Calls the models that make vectors of texts. */
@NullMarked
package io.lancetier.lake.model;

import org.jspecify.annotations.NullMarked;
