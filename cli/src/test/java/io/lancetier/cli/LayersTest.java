package io.lancetier.cli;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import org.junit.jupiter.api.Test;

/** The borders between the command line and the connector. The other modules hold their own. */
class LayersTest {
  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(
              place -> !place.contains("test-classes") && !place.contains("-tests.jar"))
          .importPackages("io.lancetier.cli");

  private static final JavaClasses CONNECTOR =
      new ClassFileImporter()
          .withImportOption(
              place -> !place.contains("test-classes") && !place.contains("-tests.jar"))
          .importPackages("io.lancetier.flink");

  @Test
  void theConnectorKnowsNothingOfTheCommandLineAndParsesNoFile() {
    noClasses()
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(
            "io.lancetier.cli..",
            "io.lancetier.formats..",
            "picocli..",
            "org.snakeyaml..",
            "..connector.file..",
            "org.lance..")
        .check(CONNECTOR);
  }

  @Test
  void theCommandLineUsesOnlyThePublicApiOfTheConnector() {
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

  @Test
  void jobFilesKnowNothingOfCommands() {
    noClasses()
        .that()
        .resideInAPackage("..cli.job")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("io.lancetier.cli", "..cli.command", "..cli.run", "..cli.console")
        .check(CLASSES);
  }
}
