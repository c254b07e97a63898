package io.lancetier.engine;

import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final JavaClasses CLASSES = of(LakeException.class);

  private static JavaClasses of(Class<?> neighbour) {
    return new ClassFileImporter()
        .importUrl(neighbour.getProtectionDomain().getCodeSource().getLocation());
  }

  @Test
  void noPackagesFormACycle() {
    slices().matching("io.lancetier.(**)").should().beFreeOfCycles().check(CLASSES);
  }

  @Test
  void noPackageHasMoreThan25Files() {
    assertThat(
            CLASSES.stream()
                .filter(JavaClass::isTopLevelClass)
                .collect(groupingBy(JavaClass::getPackageName, counting())))
        .isNotEmpty()
        .allSatisfy((name, files) -> assertThat(files).as(name).isLessThanOrEqualTo(25));
  }

  /** A job's tasks can be anywhere, so nothing may pass between them this way. */
  @Test
  void theStateThatAJvmSharesIsKnown() {
    assertThat(
            CLASSES.stream()
                .flatMap(type -> type.getConstructorCallsFromSelf().stream())
                .filter(call -> call.getOrigin().getName().equals("<clinit>"))
                .filter(call -> call.getTargetOwner().getPackageName().startsWith("java.util"))
                .map(call -> call.getOriginOwner().getName().replaceAll(".*\\.|\\$.*", "")))
        .containsExactlyInAnyOrder(
            // Caches: without an entry, a commit makes more requests.
            "CommitGuard",
            "HiddenIndexes",
            "VendedCredentials",
            // Facts about the process itself.
            "NativeLibraries",
            "Scratch",
            "Retry",
            // Only tests fill it.
            "FaultHook");
  }

  @Test
  void theManualNamesEachCanaryAndNoOther() throws IOException {
    List<String> named =
        Files.readAllLines(Path.of(System.getProperty("project.root"), "docs", "development.md"))
            .stream()
            .dropWhile(line -> !line.startsWith("| canary |"))
            .skip(2)
            .takeWhile(line -> line.startsWith("|"))
            .flatMap(line -> Stream.of(line.split("\\|")[1].replace("`", "").strip().split(", ")))
            .toList();
    assertThat(
            of(ArchitectureTest.class).stream()
                .filter(type -> type.getSimpleName().endsWith("CanaryTest"))
                .flatMap(type -> type.getMethods().stream())
                .filter(method -> method.isAnnotatedWith(Test.class))
                .map(method -> method.getName()))
        .isNotEmpty()
        .containsExactlyInAnyOrderElementsOf(named);
  }
}
