/** Infers columns from a sample of records. */
@NullMarked
package io.lancetier.formats.infer;

import org.jspecify.annotations.NullMarked;
