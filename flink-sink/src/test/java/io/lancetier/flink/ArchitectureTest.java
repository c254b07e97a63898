package io.lancetier.flink;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(
              place -> !place.contains("test-classes") && !place.contains("-tests.jar"))
          .importPackages("io.lancetier.flink");

  @Test
  void noPackagesFormACycle() {
    slices().matching("io.lancetier.(**)").should().beFreeOfCycles().check(CLASSES);
  }

  @Test
  void rowsAndColumnsChangeOnlyThroughLakeCore() {
    noClasses()
        .should()
        .dependOnClassesThat()
        .haveNameMatching("org\\.lance\\..*|.*\\.(RowWriter|UpsertWriter|RowUpdate|ColumnChanges)")
        .check(CLASSES);
  }
}
