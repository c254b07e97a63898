package io.lancetier.formats.files;

import io.lancetier.formats.input.RecordFiles;
import java.io.Serializable;
import java.time.Duration;
import java.util.List;
import org.apache.flink.table.types.logical.RowType;

/**
 * How a folder is watched.
 *
 * @param metadata the keys of the metadata columns that follow a record's own
 * @param quiet how long a file must stay unchanged to count as finished, where its bytes cannot
 *     tell
 * @param inOrder whether a later record replaces an earlier one, so that their order matters
 */
public record Watch(
    Folder folder,
    RecordFiles format,
    List<RowType.RowField> metadata,
    Duration interval,
    Duration quiet,
    boolean inOrder)
    implements Serializable {}
