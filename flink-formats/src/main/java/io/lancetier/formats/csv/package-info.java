/** CSV files and messages, also as spreadsheets save them. */
@NullMarked
package io.lancetier.formats.csv;

import org.jspecify.annotations.NullMarked;
