package io.lancetier.lake.admin.erase;

/**
 * Something that still has erased rows, or may have, and that an erasure must not or cannot remove.
 *
 * @param cure what to do before it is run again
 */
public record Holder(String kind, String name, String cure) {}
