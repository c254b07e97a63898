/** Makes a table on local disk outlast a power cut. */
@NullMarked
package io.lancetier.engine.disk;

import org.jspecify.annotations.NullMarked;
