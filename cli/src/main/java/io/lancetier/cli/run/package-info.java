/** Runs a job, on an embedded Flink or on a cluster, and follows it. */
@NullMarked
package io.lancetier.cli.run;

import org.jspecify.annotations.NullMarked;
