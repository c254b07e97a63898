/** Standard output and standard error. */
@NullMarked
package io.lancetier.cli.console;

import org.jspecify.annotations.NullMarked;
