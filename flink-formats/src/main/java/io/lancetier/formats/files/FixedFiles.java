package io.lancetier.formats.files;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.file.src.FileSource;
import org.apache.flink.connector.file.src.FileSourceSplit;
import org.apache.flink.connector.file.src.compression.StandardDeCompressors;
import org.apache.flink.connector.file.src.enumerate.BlockSplittingRecursiveEnumerator;
import org.apache.flink.connector.file.src.enumerate.FileEnumerator;
import org.apache.flink.connector.file.src.reader.BulkFormat;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.Path;
import org.apache.flink.table.data.RowData;

/** Reads the files that a folder has at the start, from wherever the folder is after a resume. */
public final class FixedFiles implements BulkFormat<RowData, FileSourceSplit> {
  private static final long serialVersionUID = 1L;

  private final Folder folder;
  private final BulkFormat<RowData, FileSourceSplit> format;

  private FixedFiles(Folder folder, BulkFormat<RowData, FileSourceSplit> format) {
    this.folder = folder;
    this.format = format;
  }

  /** Unless they are read {@code inOrder}, large files are split where their format allows it. */
  public static FileSource<RowData> source(
      Folder folder, BulkFormat<RowData, FileSourceSplit> format, boolean inOrder) {
    boolean split = !inOrder && format.isSplittable();
    FileSource.FileSourceBuilder<RowData> source =
        FileSource.forBulkFileFormat(new FixedFiles(folder, format), folder.root())
            .setFileEnumerator(() -> enumerator(folder, split));
    return (split ? source : source.setSplitAssigner(FilesInOrder::new)).build();
  }

  private static FileEnumerator enumerator(Folder folder, boolean split) {
    return (roots, wanted) -> {
      Collection<FileStatus> files = folder.list().values();
      if (split) {
        return new BlockSplittingRecursiveEnumerator(
                any -> true, StandardDeCompressors.getCommonSuffixes().toArray(String[]::new))
            .enumerateSplits(files.stream().map(FileStatus::getPath).toArray(Path[]::new), wanted);
      }
      List<FileSourceSplit> splits = new ArrayList<>();
      for (FileStatus file : files) {
        splits.add(
            new FileSourceSplit(
                String.valueOf(splits.size()),
                file.getPath(),
                0,
                file.getLen(),
                file.getModificationTime(),
                file.getLen()));
      }
      return splits;
    };
  }

  @Override
  public Reader<RowData> createReader(Configuration config, FileSourceSplit split)
      throws IOException {
    return format.createReader(config, folder.follow(split));
  }

  @Override
  public Reader<RowData> restoreReader(Configuration config, FileSourceSplit split)
      throws IOException {
    return format.restoreReader(config, folder.follow(split));
  }

  @Override
  public boolean isSplittable() {
    return format.isSplittable();
  }

  @Override
  public TypeInformation<RowData> getProducedType() {
    return format.getProducedType();
  }
}
