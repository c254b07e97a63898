/**
 * What every other package shares. This module is the only code that sees the Lance SDK or Lance's
 * file formats, so that each of the engine's traps is handled once. It is internal: programs use
 * {@code io.lancetier.flink}.
 */
@NullMarked
package io.lancetier.engine;

import org.jspecify.annotations.NullMarked;
