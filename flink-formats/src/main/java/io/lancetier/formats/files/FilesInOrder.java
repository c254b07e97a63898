package io.lancetier.formats.files;

import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.connector.file.src.FileSourceSplit;
import org.apache.flink.connector.file.src.assigners.FileSplitAssigner;
import org.jspecify.annotations.Nullable;

/**
 * Hands out files in the order of their paths, with numbers compared by value: day-9 before day-10.
 */
final class FilesInOrder implements FileSplitAssigner {
  private static final Pattern NUMBER = Pattern.compile("[0-9]+");
  private static final int DIGITS = 20;

  private record Waiting(String order, FileSourceSplit split) {}

  private final PriorityQueue<Waiting> waiting =
      new PriorityQueue<>(Comparator.comparing(Waiting::order));

  FilesInOrder(Collection<FileSourceSplit> splits) {
    addSplits(splits);
  }

  @Override
  public Optional<FileSourceSplit> getNext(@Nullable String host) {
    return Optional.ofNullable(waiting.poll()).map(Waiting::split);
  }

  @Override
  public void addSplits(Collection<FileSourceSplit> splits) {
    for (FileSourceSplit split : splits) {
      waiting.add(new Waiting(order(split.path().getPath()), split));
    }
  }

  /** Text that sorts as the paths do. */
  static String order(String path) {
    return NUMBER
            .matcher(path)
            .replaceAll(number -> StringUtils.leftPad(number.group(), DIGITS, '0'))
        + "\0"
        + path;
  }

  @Override
  public List<FileSourceSplit> remainingSplits() {
    return waiting.stream().map(Waiting::split).toList();
  }
}
