/** Parquet files, without Hadoop. */
@NullMarked
package io.lancetier.formats.parquet;

import org.jspecify.annotations.NullMarked;
