package io.lancetier.engine.jni;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.questdb.jar.jni.JarJniLoader;
import org.junit.jupiter.api.Test;
import org.lance.Dataset;
import org.lance.JniLoader;

class LoaderCanaryTest {
  /** With a setting for the library's place, or another loader, the stand-in must go. */
  @Test
  void theSdkLoadsItsLibraryThroughOneCallWithoutASetting() {
    var sdk =
        new ClassFileImporter()
            .importUrl(Dataset.class.getProtectionDomain().getCodeSource().getLocation());
    assertThat(sdk.get(JniLoader.class).getMethodCallsFromSelf())
        .extracting(call -> call.getTarget().getFullName())
        .containsExactlyInAnyOrder(
            JarJniLoader.class.getName()
                + ".loadLib(java.lang.Class, java.lang.String, java.lang.String)",
            JniLoader.class.getName() + ".initLanceLogger()");
    assertThat(sdk)
        .filteredOn(
            type ->
                type.getDirectDependenciesFromSelf().stream()
                    .anyMatch(
                        used -> used.getTargetClass().getPackageName().startsWith("io.questdb")))
        .containsExactly(sdk.get(JniLoader.class));
  }

  @Test
  void theStandInIsTheOnlyClassOfItsName() {
    assertThat(
            Dataset.class
                .getClassLoader()
                .resources(JarJniLoader.class.getName().replace('.', '/') + ".class"))
        .singleElement()
        .asString()
        .contains(
            NativeLibraries.class.getProtectionDomain().getCodeSource().getLocation().getPath());
  }
}
