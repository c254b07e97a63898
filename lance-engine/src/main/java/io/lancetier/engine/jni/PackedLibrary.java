package io.lancetier.engine.jni;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.Scratch;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.JarURLConnection;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Locale;
import java.util.UUID;
import java.util.jar.JarEntry;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A native library inside a jar. It is unpacked into a scratch folder that lasts as long as the
 * JVM, and the same user's other JVMs load it from there.
 */
final class PackedLibrary {
  private static final Logger LOG = LoggerFactory.getLogger(PackedLibrary.class);
  private static final String ANOTHER_FOLDER =
      "name another folder with -Djava.io.tmpdir, in LANCE_TIER_JAVA_OPTS or in Flink's"
          + " env.java.opts.all.";

  private final URL resource;
  private final String uniqueName;
  private @Nullable Scratch own;

  PackedLibrary(Class<?> owner, String folder, String name) {
    String fileName = System.mapLibraryName(name);
    URL found = owner.getResource(folder + "/" + platform() + "/" + fileName);
    if (found == null) {
      throw new LakeException(
          "The Lance engine is not built for "
              + platform()
              + ". Run on Linux (x86-64 or ARM64), or on macOS with Apple silicon.");
    }
    resource = found;
    uniqueName = build(found) + "-" + fileName;
  }

  private static String platform() {
    String system = System.getProperty("os.name").toLowerCase(Locale.ROOT);
    String processor = System.getProperty("os.arch");
    return (system.startsWith("mac") ? "darwin" : system)
        + "-"
        + (processor.matches("amd64|x86_64") ? "x86-64" : processor);
  }

  void unpackUnlessShared() {
    copy(true);
  }

  void link() {
    Path copy = copy(true);
    try {
      try {
        System.load(copy.toString());
      } catch (UnsatisfiedLinkError e) {
        // The copy's owner has just ended, or another class loader of this JVM has loaded it.
        LOG.debug("Could not load {}", copy, e);
        System.load(copy(false).toString());
      }
    } catch (UnsatisfiedLinkError e) {
      throw cannotLoad(e);
    }
  }

  private synchronized Path copy(boolean mayShare) {
    if (own != null) {
      return own.path().resolve(uniqueName);
    }
    try {
      Scratch scratch = new Scratch(null);
      try {
        for (Path neighbour : scratch.neighbours()) {
          if (mayShare && Files.isRegularFile(neighbour.resolve(uniqueName))) {
            return neighbour.resolve(uniqueName);
          }
        }
        Path file = unpack(scratch);
        own = scratch;
        return file;
      } finally {
        if (own == null) {
          scratch.close();
        }
      }
    } catch (IOException e) {
      throw cannotUnpack(e);
    } catch (UncheckedIOException e) {
      throw cannotUnpack(e.getCause());
    }
  }

  private Path unpack(Scratch scratch) throws IOException {
    Path draft = scratch.path().resolve("draft");
    Path file = scratch.path().resolve(uniqueName);
    scratch.deleteOnExit();
    draft.toFile().deleteOnExit();
    file.toFile().deleteOnExit();
    try (InputStream packed = resource.openStream()) {
      Files.copy(packed, draft);
    }
    // Other JVMs take a file of this name for complete.
    return Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
  }

  /** Tells builds of the library apart without reading them, by the jar's own checksum. */
  private static String build(URL resource) {
    try {
      if (resource.openConnection() instanceof JarURLConnection jar) {
        JarEntry entry = jar.getJarEntry();
        return entry.getSize() + "-" + Long.toHexString(entry.getCrc());
      }
      return UUID.randomUUID().toString();
    } catch (IOException e) {
      throw cannotUnpack(e);
    }
  }

  static LakeException cannotUnpack(@Nullable Throwable cause) {
    return new LakeException(
        "Cannot unpack the Lance engine into %s (%s). It needs a writable folder with 200 MB free. Make room there, or %s"
            .formatted(Scratch.temporaryFolder(), cause, ANOTHER_FOLDER));
  }

  static LakeException cannotLoad(LinkageError cause) {
    return new LakeException(
        "Cannot load the Lance engine from %s (%s). It needs a system with glibc, and a folder that is not mounted noexec: %s"
            .formatted(Scratch.temporaryFolder(), cause.getMessage(), ANOTHER_FOLDER),
        cause);
  }
}
