/** JSON files and messages. */
@NullMarked
package io.lancetier.formats.json;

import org.jspecify.annotations.NullMarked;
