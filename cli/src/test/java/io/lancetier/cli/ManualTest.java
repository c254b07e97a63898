package io.lancetier.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.lake.testing.Checkout;
import java.io.IOException;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** The manual's links, and the mentions of its pages in code and examples. */
class ManualTest {
  private static final Pattern LINK = Pattern.compile("]\\(([^):]+)\\)");
  private static final Pattern MENTION = Pattern.compile("\\bdocs/[\\w/-]+\\.md");
  private static final Path CONTENTS = Checkout.ROOT.resolve("docs/README.md");

  private static List<Path> files(String names) throws IOException {
    List<Path> found = new ArrayList<>();
    Files.walkFileTree(
        Checkout.ROOT,
        new SimpleFileVisitor<>() {
          @Override
          public FileVisitResult preVisitDirectory(Path folder, BasicFileAttributes attributes) {
            // What builds and examples leave behind.
            boolean made =
                !folder.equals(Checkout.ROOT)
                    && folder.getFileName().toString().matches("target|out|tutorial|\\.(?!ci$).*");
            return made ? FileVisitResult.SKIP_SUBTREE : FileVisitResult.CONTINUE;
          }

          @Override
          public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) {
            if (file.getFileName().toString().matches(names)) {
              found.add(file);
            }
            return FileVisitResult.CONTINUE;
          }
        });
    assertThat(found).isNotEmpty();
    return found;
  }

  private static String prose(Path page) throws IOException {
    return Files.readString(page).replaceAll("(?s)```.*?```", "");
  }

  private static List<String> links(Path page) throws IOException {
    return LINK.matcher(prose(page)).results().map(link -> link.group(1)).toList();
  }

  /** As GitHub makes them of headings. */
  private static List<String> anchors(Path page) throws IOException {
    return prose(page)
        .lines()
        .filter(line -> line.matches("#+ .*"))
        .map(
            heading ->
                heading
                    .replaceFirst("#+ ", "")
                    .toLowerCase(Locale.ROOT)
                    .replaceAll("[^\\w -]", "")
                    .replace(' ', '-'))
        .toList();
  }

  @Test
  void everyLinkLeadsToAFileAndAHeading() throws IOException {
    List<String> broken = new ArrayList<>();
    for (Path page : files(".*\\.md")) {
      for (String link : links(page)) {
        String[] parts = link.split("#", 2);
        Path target = parts[0].isEmpty() ? page : page.resolveSibling(parts[0]);
        if (!Files.exists(target) || (parts.length == 2 && !anchors(target).contains(parts[1]))) {
          broken.add(Checkout.ROOT.relativize(page) + ": " + link);
        }
      }
    }
    assertThat(broken).isEmpty();
  }

  @Test
  void everyPageIsInTheContents() throws IOException {
    assertThat(links(CONTENTS).stream().map(link -> CONTENTS.resolveSibling(link).normalize()))
        .containsAll(
            files(".*\\.md").stream()
                .filter(page -> page.startsWith(CONTENTS.getParent()) && !page.equals(CONTENTS))
                .toList());
  }

  @Test
  void everyPageThatCodeOrAnExampleMentionsExists() throws IOException {
    for (Path file : files(".*\\.(java|xml|yaml|sql)|lance-tier|benchmark|e2e|run")) {
      MENTION
          .matcher(Files.readString(file))
          .results()
          .forEach(
              page -> assertThat(Checkout.ROOT.resolve(page.group())).as("in %s", file).exists());
    }
  }
}
