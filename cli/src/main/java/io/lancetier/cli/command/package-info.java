/** One class for each command, and the arguments that they share. */
@NullMarked
package io.lancetier.cli.command;

import org.jspecify.annotations.NullMarked;
