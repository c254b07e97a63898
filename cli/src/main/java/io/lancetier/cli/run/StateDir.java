package io.lancetier.cli.run;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.cli.job.InferredColumns;
import io.lancetier.cli.job.JobFile;
import io.lancetier.cli.job.UsageException;
import io.lancetier.engine.Disk;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.Scratch;
import io.lancetier.engine.StoredJson;
import io.lancetier.lake.commit.BatchId;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.flink.core.fs.FileStatus;
import org.jspecify.annotations.Nullable;

/**
 * A job's {@code state_dir}: its lock, its checkpoints and savepoints, and a note of the latest
 * run.
 */
public final class StateDir implements AutoCloseable {
  static final StoredJson<Run> JSON =
      new StoredJson<>("note of the last run in 'state_dir'", Run.class, 1);

  private static final String METADATA = "_metadata";
  private static final String NOTE = "run.json";
  private static final String COLUMNS = "columns.json";

  /**
   * One submission of the job.
   *
   * @param checkpoints the folder of its checkpoints
   * @param restoredFrom where to resume if it made none
   * @param batchId for a job without checkpoints, the identity under which its tables commit
   */
  record Run(
      @JsonProperty("state_dir") String stateDir,
      @JsonProperty("job_id") String jobId,
      @JsonProperty("checkpoints") String checkpoints,
      @JsonProperty("restored_from") @Nullable String restoredFrom,
      @JsonProperty("once") @Nullable BatchId batchId) {}

  private final Path root;
  private final FileChannel lock;
  private final Optional<Run> found;

  /** Takes the lock, which the operating system frees however the process ends. */
  StateDir(Path root) throws IOException {
    this.root = root;
    try {
      Files.createDirectories(root);
      Disk.syncUpFrom(root);
      lock =
          FileChannel.open(
              root.resolve("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
    } catch (IOException e) {
      throw new UsageException(
          "Cannot use " + root + " as 'state_dir': " + e + ". Set another in the job file.");
    }
    if (!tryLock()) {
      lock.close();
      throw new UsageException(
          "Another run is using the state in "
              + root
              + ". Stop it first, or give this job another 'name' or 'state_dir'.");
    }
    found = unfinishedRun();
  }

  private boolean tryLock() throws IOException {
    try {
      return lock.tryLock() != null;
    } catch (OverlappingFileLockException e) {
      return false;
    }
  }

  /** The columns that were last inferred. */
  public static Map<String, InferredColumns> columnsIn(Path root) {
    try {
      return Files.exists(root.resolve(COLUMNS))
          ? InferredColumns.JSON.read(Files.readString(root.resolve(COLUMNS))).tables()
          : Map.of();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The same, if a run with them is unfinished. */
  public static Map<String, InferredColumns> columnsToResume(Path root) {
    return Files.exists(root.resolve(NOTE)) ? columnsIn(root) : Map.of();
  }

  static void noteColumns(JobFile job) throws IOException {
    if (!job.inferred().tables().isEmpty()) {
      Path root = Files.createDirectories(job.stateDir());
      Path draft =
          Files.writeString(
              root.resolve(COLUMNS + ".new"), InferredColumns.JSON.write(job.inferred()));
      Disk.sync(root, List.of(draft));
      Files.move(draft, root.resolve(COLUMNS), StandardCopyOption.ATOMIC_MOVE);
      Disk.syncFolder(root);
    }
  }

  /** Removes a folder that has nothing to resume, and that no run is using. */
  public static void removeIfIdle(Path root) throws IOException {
    if (Files.isDirectory(root) && !Files.exists(root.resolve(NOTE))) {
      try (StateDir locked = new StateDir(root)) {
        if (locked.lastRun().isEmpty()) {
          Scratch.deleteTree(root);
        }
      }
    }
  }

  static String checkpointsIn(Path root) {
    return "file:" + root.resolve("checkpoints");
  }

  String savepointsOf(String jobId) {
    return "file:" + root.resolve("savepoints").resolve(jobId);
  }

  /**
   * Flink removes a finished job's checkpoints, so this file is all that tells such a run from one
   * that never made any.
   */
  Path finishedMarker() {
    return root.resolve("finished");
  }

  Optional<Run> lastRun() throws IOException {
    return Files.exists(note())
        ? Optional.of(JSON.read(Files.readString(note())))
        : Optional.empty();
  }

  /** Whether the last run wrote all of its rows, and was killed before it could say so. */
  boolean lastRunFinished() throws IOException {
    Optional<Run> run = lastRun();
    // A stop with a savepoint counts as finishing, too.
    return run.isPresent()
        && Files.exists(finishedMarker())
        && newest(savepointsOf(run.get().jobId)).isEmpty();
  }

  /** The newest savepoint or checkpoint of the last run, or else what that run started from. */
  Optional<String> resumePoint() throws IOException {
    Optional<Run> last = lastRun();
    if (last.isEmpty()) {
      return Optional.empty();
    }
    Run run = last.get();
    if (!run.stateDir.equals(root.toString())) {
      // Checkpoints name their own files, and a source's, by absolute paths.
      throw new UsageException(
          "The state in "
              + root
              + " was made in "
              + run.stateDir
              + ". Move it back, name a savepoint or checkpoint with --from-savepoint, or start"
              + " anew with --fresh.");
    }
    Optional<FileStatus> checkpoint = newest(run.checkpoints);
    Optional<FileStatus> savepoint = newest(savepointsOf(run.jobId));
    boolean later =
        checkpoint.isPresent()
            && savepoint
                .filter(
                    saved -> saved.getModificationTime() >= checkpoint.get().getModificationTime())
                .isEmpty();
    Optional<String> point =
        (later ? checkpoint : savepoint)
            .map(metadata -> metadata.getPath().getParent().toString())
            .or(() -> Optional.ofNullable(run.restoredFrom));
    if (point.isPresent() && !isRestorable(point.get())) {
      throw new UsageException(
          "The job would resume from "
              + point.get()
              + ", which is gone. Name its new place with --from-savepoint, or start anew with"
              + " --fresh.");
    }
    return point;
  }

  /**
   * Notes a run before it starts, and removes the checkpoints that no run can need again.
   * Savepoints are the user's, and stay.
   */
  void begin(Run run) throws IOException {
    // The marker must never stand beside the note of a run that did not make it.
    Path draft = root.resolve("run.json.new");
    Files.writeString(
        draft, JSON.write(run), StandardOpenOption.CREATE, StandardOpenOption.TRUNCATE_EXISTING);
    Files.deleteIfExists(finishedMarker());
    Disk.sync(root, List.of(draft));
    Files.move(draft, note(), StandardCopyOption.ATOMIC_MOVE);
    Disk.syncFolder(root);
    String needed =
        Stream.concat(Stream.of(run), found.stream())
            .map(kept -> kept.jobId + " " + kept.restoredFrom)
            .collect(joining(" "));
    removeCheckpoints(folder -> !needed.contains(folder));
  }

  /**
   * Goes back to the run that was noted when this process started, as if a start from elsewhere had
   * not been tried.
   */
  void revert() throws IOException {
    if (found.isPresent()) {
      begin(found.get());
    } else {
      Files.deleteIfExists(note());
      Disk.syncFolder(root);
    }
  }

  /**
   * Notes a stop, so that the run is not taken for a finished one if its savepoint is later
   * removed.
   */
  void stoppedAt(String savepoint) throws IOException {
    Run run = lastRun().orElseThrow();
    begin(new Run(run.stateDir, run.jobId, run.checkpoints, savepoint, null));
  }

  private Optional<Run> unfinishedRun() {
    try {
      return lastRunFinished() ? Optional.empty() : lastRun();
    } catch (IOException | LakeException e) {
      // --fresh is the cure for a damaged note.
      return Optional.empty();
    }
  }

  /** Makes the next run start anew. */
  void complete() throws IOException {
    Files.deleteIfExists(note());
    // A note that came back without its marker and checkpoints would resume from too early.
    Disk.syncFolder(root);
    Files.deleteIfExists(finishedMarker());
    removeCheckpoints(folder -> true);
  }

  static boolean isRestorable(String path) throws IOException {
    org.apache.flink.core.fs.Path folder = new org.apache.flink.core.fs.Path(path);
    return folder
        .getFileSystem()
        .exists(
            folder.getName().equals(METADATA)
                ? folder
                : new org.apache.flink.core.fs.Path(folder, METADATA));
  }

  private void removeCheckpoints(Predicate<String> unneeded) throws IOException {
    Path checkpoints = root.resolve("checkpoints");
    if (Files.isDirectory(checkpoints)) {
      try (Stream<Path> jobs = Files.list(checkpoints)) {
        jobs.filter(
                job ->
                    job.getFileName().toString().matches("[0-9a-f]{32}")
                        && unneeded.test(job.getFileName().toString()))
            .forEach(Scratch::deleteTree);
      }
    }
  }

  /**
   * The metadata file of the newest complete snapshot in a folder. Flink writes that file last, by
   * renaming it.
   */
  private static Optional<FileStatus> newest(String directory) throws IOException {
    org.apache.flink.core.fs.Path folder = new org.apache.flink.core.fs.Path(directory);
    org.apache.flink.core.fs.FileSystem files = folder.getFileSystem();
    List<FileStatus> found = new ArrayList<>();
    for (FileStatus snapshot :
        files.exists(folder) ? files.listStatus(folder) : new FileStatus[0]) {
      org.apache.flink.core.fs.Path metadata =
          new org.apache.flink.core.fs.Path(snapshot.getPath(), METADATA);
      if (files.exists(metadata)) {
        found.add(files.getFileStatus(metadata));
      }
    }
    return found.stream()
        .max(
            Comparator.comparingLong(StateDir::checkpointId)
                .thenComparingLong(FileStatus::getModificationTime));
  }

  private static long checkpointId(FileStatus metadata) {
    String name = metadata.getPath().getParent().getName();
    return name.matches("chk-[0-9]+") ? Long.parseLong(name.substring("chk-".length())) : 0;
  }

  private Path note() {
    return root.resolve(NOTE);
  }

  @Override
  public void close() throws IOException {
    lock.close();
  }
}
