package io.lancetier.lake.table;

import io.lancetier.lake.schema.FileFormat;

/**
 * A finished file in the table's data folder that no version names yet.
 *
 * @param bytes its size on disk where the store is local, and otherwise the size of the Arrow data
 *     in it
 * @param rowBytes the Arrow bytes of a row in its widest batch, which compression can hide
 */
public record WrittenFile(String name, FileFormat format, long rows, long bytes, long rowBytes) {}
