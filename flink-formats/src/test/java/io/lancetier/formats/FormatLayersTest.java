package io.lancetier.formats;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import org.junit.jupiter.api.Test;

class FormatLayersTest {
  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(
              place -> !place.contains("test-classes") && !place.contains("-tests.jar"))
          .importPackages("io.lancetier.formats");

  @Test
  void theFormatsUseOnlyThePublicApiOfTheConnector() {
    noClasses()
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("io.lancetier.flink.internal..", "org.lance..")
        .check(CLASSES);
  }

  @Test
  void noPackagesFormACycle() {
    slices().matching("io.lancetier.(**)").should().beFreeOfCycles().check(CLASSES);
  }
}
