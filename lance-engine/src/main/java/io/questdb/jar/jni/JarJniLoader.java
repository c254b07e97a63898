package io.questdb.jar.jni;

import io.lancetier.engine.jni.NativeLibraries;

/**
 * Stands in for the one call that the Lance SDK makes into {@code org.questdb:jar-jni}. That
 * library unpacks the engine under a random name in every JVM, has no setting for the place, and
 * leaves the file behind when the JVM is killed. So the build leaves it out. The bundles move this
 * class to a name of their own, where it cannot meet that library.
 */
public interface JarJniLoader {
  /** Loads the library {@code name} from this platform's folder under {@code folder}. */
  static void loadLib(Class<?> owner, String folder, String name) {
    NativeLibraries.link(owner, folder, name);
  }
}
