/** The one definition of the table properties. */
@NullMarked
package io.lancetier.lake.config;

import org.jspecify.annotations.NullMarked;
