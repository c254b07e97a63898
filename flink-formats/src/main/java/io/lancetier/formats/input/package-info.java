/**
 * What every format shares: a file's records, a position among them, and the adapters to Flink's
 * connectors.
 */
@NullMarked
package io.lancetier.formats.input;

import org.jspecify.annotations.NullMarked;
