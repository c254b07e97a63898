package io.lancetier.engine.jni;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.Scratch;
import java.io.File;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.lance.Dataset;
import org.lance.JniLoader;

/** Loads the native code of the engine and of Arrow, so that a killed JVM leaves none for good. */
public final class NativeLibraries {
  /** It stays reachable, since it holds the lock on its folder. */
  private static final AtomicReference<@Nullable PackedLibrary> ENGINE = new AtomicReference<>();

  private static volatile boolean loaded;

  /** The JVM runs the SDK's initializer only once, and later says no more than that it failed. */
  private static @Nullable String failure;

  private NativeLibraries() {}

  /**
   * Loads the libraries unless they are loaded, or fails with the cure. A JVM that has the same
   * {@code java.io.tmpdir} as a live one uses that one's copy of the engine, and keeps no file.
   */
  public static void load() {
    if (!loaded) {
      loadOnce();
    }
  }

  private static synchronized void loadOnce() {
    if (failure != null) {
      throw new LakeException(failure);
    }
    if (loaded) {
      return;
    }
    // Outside the SDK's initializer, a full disk fails this attempt alone.
    library(Dataset.class, "/nativelib", "lance_jni").unpackUnlessShared();
    try {
      JniLoader.ensureLoaded();
    } catch (LinkageError e) {
      LakeException plain =
          e.getCause() instanceof LakeException own ? own : PackedLibrary.cannotLoad(e);
      failure = plain.getMessage();
      throw plain;
    }
    loadArrow();
    loaded = true;
  }

  /** For the SDK's initializer alone. */
  public static void link(Class<?> owner, String folder, String name) {
    library(owner, folder, name).link();
  }

  // The SDK's initializer can run on one thread while another holds this class's lock and awaits
  // it.
  private static PackedLibrary library(Class<?> owner, String folder, String name) {
    return requireNonNull(
        ENGINE.updateAndGet(
            known -> known != null ? known : new PackedLibrary(owner, folder, name)));
  }

  /** Arrow unpacks a small library under a random name. Once loaded, it needs no file. */
  private static void loadArrow() {
    Set<File> before = arrowFiles();
    try {
      org.apache.arrow.c.jni.JniLoader.get().ensureLoaded();
    } catch (IllegalStateException e) {
      throw PackedLibrary.cannotUnpack(e);
    } catch (UnsatisfiedLinkError e) {
      throw PackedLibrary.cannotLoad(e);
    } finally {
      Set<File> made = arrowFiles();
      made.removeAll(before);
      // Of two new files, one is another JVM's, which may not have loaded it yet.
      if (made.size() == 1) {
        Scratch.deleteTree(made.iterator().next().toPath());
      }
    }
  }

  private static Set<File> arrowFiles() {
    File[] files =
        new File(System.getProperty("java.io.tmpdir"))
            .listFiles((folder, name) -> name.matches("jnilib-[0-9]+\\.tmp"));
    return new HashSet<>(files == null ? List.of() : List.of(files));
  }
}
