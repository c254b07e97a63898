/** What an operator does to a table. The command line and SQL's procedures both call these. */
@NullMarked
package io.lancetier.lake.admin;

import org.jspecify.annotations.NullMarked;
