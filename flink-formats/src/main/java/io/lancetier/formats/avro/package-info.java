/** Avro, in files and in messages that name their schemas in a registry. */
@NullMarked
package io.lancetier.formats.avro;

import org.jspecify.annotations.NullMarked;
