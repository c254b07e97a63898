/** The one way in which a table's rows change, each time once. */
@NullMarked
package io.lancetier.lake.fence;

import org.jspecify.annotations.NullMarked;
