package io.lancetier.engine.change;

import io.lancetier.engine.Scratch;
import io.lancetier.engine.disk.TableFolder;
import io.lancetier.engine.file.NoteFiles;
import io.lancetier.engine.manifest.Manifest;
import io.lancetier.engine.proto.Proto;
import io.lancetier.engine.table.LanceTable;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.lang3.Strings;
import org.lance.Dataset;

/** A data file, a deletion file or an index's folder, by its path in the table's folder. */
record VersionFile(String path) {
  static final String DATA = "data/";
  static final String INDEXES = "_indices/";

  /** Leaves out what lies elsewhere, as the files of a shallow clone do. */
  static Stream<VersionFile> allOf(Manifest manifest) {
    List<VersionFile> files = new ArrayList<>();
    manifest
        .fragmentsSince(Manifest.EMPTY)
        .forEach(
            fragment -> {
              fragment.getFilesList().stream()
                  .filter(file -> !file.hasBaseId() && file.getName().matches("[\\w-]+\\.lance"))
                  .forEach(file -> files.add(new VersionFile(DATA + file.getName())));
              Proto.DeletionFile deleted = fragment.getDeletions();
              if (fragment.hasDeletions() && !deleted.hasBaseId()) {
                files.add(
                    new VersionFile(
                        TableFolder.deletionFile(
                            fragment.getId(),
                            deleted.getReadVersion(),
                            deleted.getId(),
                            deleted.getType() == 1)));
              }
            });
    manifest
        .segmentsSince(Manifest.EMPTY)
        .forEach(uuid -> files.add(new VersionFile(INDEXES + uuid)));
    return files.stream();
  }

  /**
   * The SDK can remove a folder from an object store, and no single file. So that is replaced by an
   * empty one, which the engine's cleanup removes later.
   */
  String free(LanceTable table, boolean blobs) {
    String uri = table.fileUri(path);
    if (table.location().isLocal()) {
      Scratch.deleteTree(Path.of(uri));
      Scratch.deleteTree(Path.of(blobFolder(uri)));
    } else if (path.startsWith(INDEXES)) {
      table.callVoid("clean up", () -> Dataset.drop(uri, table.location().storage()));
    } else {
      table.callVoid("clean up", () -> NoteFiles.writeEmpty(table, uri));
      if (blobs && path.startsWith(DATA)) {
        table.callVoid("clean up", () -> Dataset.drop(blobFolder(uri), table.location().storage()));
      }
    }
    return path;
  }

  /** The engine keeps a data file's large blobs in a folder of its name. */
  private static String blobFolder(String uri) {
    return Strings.CS.removeEnd(uri, ".lance");
  }

  /** What the file at this path is a part of. */
  static VersionFile holding(String path) {
    String[] names = path.split("/", -1);
    return new VersionFile(
        names.length < 3
            ? path
            : path.startsWith(INDEXES)
                ? INDEXES + names[1]
                : path.startsWith(DATA) ? DATA + names[1] + ".lance" : path);
  }
}
