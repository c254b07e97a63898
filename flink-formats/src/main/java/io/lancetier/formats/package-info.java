/**
 * The public API of the formats: {@link io.lancetier.formats.ChangeStream}. The packages below are
 * internal, and SQL finds them by the names of their factories.
 */
@NullMarked
package io.lancetier.formats;

import org.jspecify.annotations.NullMarked;
