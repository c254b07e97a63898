package io.lancetier.engine.table;

import java.util.List;
import org.lance.FragmentMetadata;
import org.lance.fragment.DataFile;

/**
 * A fragment in one version.
 *
 * @param bytes the size of its data files, or -1 where the manifest does not record it
 */
public record FragmentInfo(int id, long physicalRows, long deletedRows, long bytes) {
  public long rows() {
    return physicalRows - deletedRows;
  }

  static FragmentInfo of(FragmentMetadata fragment) {
    List<DataFile> files = fragment.getFiles();
    boolean sized = files.stream().allMatch(file -> file.getFileSizeBytes() != null);
    return new FragmentInfo(
        fragment.getId(),
        fragment.getPhysicalRows(),
        fragment.getNumDeletions(),
        sized ? files.stream().mapToLong(DataFile::getFileSizeBytes).sum() : -1);
  }
}
