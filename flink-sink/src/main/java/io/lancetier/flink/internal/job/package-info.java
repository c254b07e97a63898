/** Reads a job file and turns it into a Flink job. */
@NullMarked
package io.lancetier.flink.internal.job;

import org.jspecify.annotations.NullMarked;
