package io.questdb.jar.jni;

import io.lancetier.engine.jni.NativeLibraries;

/**
 * Stands in for the one call that the Lance SDK makes into {@code org.questdb:jar-jni}. That
 * library unpacks the engine under a random name in every JVM, has no setting for the place, and
 * leaves the file behind when the JVM is killed. Where it comes first on the class path, the SDK
 * still works in that way.
 */
public interface JarJniLoader {
  /** Loads the library {@code name} from this platform's folder under {@code folder}. */
  static void loadLib(Class<?> owner, String folder, String name) {
    NativeLibraries.link(owner, folder, name);
  }
}
