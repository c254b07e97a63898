/**
 * Changes of rows, and the events that name no types: Canal's, Maxwell's, GoldenGate's and an
 * upsert topic's.
 */
@NullMarked
package io.lancetier.formats.change;

import org.jspecify.annotations.NullMarked;
