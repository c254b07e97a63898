/** The operator that aggregates the writers' results and commits them. */
@NullMarked
package io.lancetier.flink.internal.commit;

import org.jspecify.annotations.NullMarked;
