package io.lancetier.cli.run;

import io.lancetier.engine.Scratch;
import io.lancetier.engine.jni.NativeLibraries;

/** Keeps the temporary files of a process of our own where the next one can remove them. */
public final class TemporaryFiles {
  private TemporaryFiles() {}

  /**
   * Moves the JVM's temporary folder into a scratch folder. Flink's planner and the compression
   * libraries unpack themselves there, and take no other setting for the place.
   */
  public static void gather() {
    // This comes first, since it is the largest and says plainly what is wrong with the folder.
    NativeLibraries.load();
    Scratch scratch = new Scratch(null);
    Runtime.getRuntime().addShutdownHook(new Thread(scratch::close, "lance-tier-temporary-files"));
    System.setProperty("java.io.tmpdir", scratch.path().toString());
  }
}
