package io.lancetier.lake;

import static com.tngtech.archunit.core.domain.JavaCall.Predicates.target;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.simpleName;
import static com.tngtech.archunit.core.domain.properties.HasName.Predicates.nameMatching;
import static com.tngtech.archunit.core.domain.properties.HasOwner.Predicates.With.owner;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.lancetier.lake.config.TableOptions;
import java.util.List;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .importUrl(TableOptions.class.getProtectionDomain().getCodeSource().getLocation());

  @Test
  void onlyTheEngineModuleSeesTheSdkAndLancesMessages() {
    noClasses()
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(
            "org.lance..", "com.google.protobuf..", "..engine.proto", "..engine.manifest")
        .check(CLASSES);
  }

  @Test
  void noPackageHasMoreThan25Files() {
    assertThat(
            CLASSES.stream()
                .filter(
                    type -> type.isTopLevelClass() && !type.getSimpleName().equals("package-info"))
                .collect(groupingBy(JavaClass::getPackageName, counting())))
        .isNotEmpty()
        .allSatisfy((name, files) -> assertThat(files).as(name).isLessThanOrEqualTo(25));
  }

  @Test
  void packagesDependOnlyOnEarlierOnes() {
    List<String> order =
        List.of(
            "config",
            "schema",
            "metadata",
            "sort",
            "read",
            "lease",
            "write",
            "history",
            "fence",
            "chunk",
            "upsert",
            "evolve",
            "model",
            "embed",
            "ingest",
            "commit",
            "maintenance.cycle",
            "maintenance.worker",
            "maintenance.expire",
            "maintenance.compact",
            "maintenance.btree",
            "maintenance.index",
            "maintenance.reuse",
            "maintenance.cleanup",
            "maintenance",
            "catalog",
            "admin",
            "admin.erase",
            "admin.replay");
    assertThat(
            CLASSES.stream()
                .map(type -> type.getPackageName().replaceFirst("io.lancetier.lake.?", ""))
                .filter(name -> !name.isEmpty()))
        .as("every package has its place")
        .isSubsetOf(order);
    for (int i = 0; i + 1 < order.size(); i++) {
      String[] later =
          order.subList(i + 1, order.size()).stream()
              .map(name -> "io.lancetier.lake." + name)
              .toArray(String[]::new);
      noClasses()
          .that()
          .resideInAPackage("io.lancetier.lake." + order.get(i))
          .should()
          .dependOnClassesThat()
          .resideInAnyPackage(later)
          .check(CLASSES);
    }
  }

  @Test
  void maintenanceAndCommitsKnowNothingOfEachOther() {
    noClasses()
        .that()
        .resideInAPackage("..lake.maintenance..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("..lake.commit", "..lake.ingest")
        .check(CLASSES);
  }

  @Test
  void columnsChangeInOnePlace() {
    noClasses()
        .that()
        .resideOutsideOfPackage("..lake.evolve")
        .should()
        .callMethodWhere(
            target(owner(simpleName("ColumnChanges")))
                .and(
                    target(
                        nameMatching(
                            "add|addFilled|makeNullable|replace|drop|rename|renameAll|relabel|keep"))))
        .check(CLASSES);
  }

  @Test
  void rowsChangeOnlyThroughTheFencedCommit() {
    noClasses()
        .that()
        .haveNameNotMatching(".*FencedCommit.*")
        .should()
        .callConstructorWhere(target(owner(simpleName("RowUpdate"))))
        .check(CLASSES);
  }
}
