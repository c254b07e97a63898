/** What commits leave in a table, and what that proves about them. */
@NullMarked
package io.lancetier.lake.history;

import org.jspecify.annotations.NullMarked;
