/** From a stream's rows to files that a commit can take. */
@NullMarked
package io.lancetier.lake.ingest;

import org.jspecify.annotations.NullMarked;
