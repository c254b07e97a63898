package io.lancetier.formats.value;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class NameMatchTest {
  @Test
  void aFieldOfTheVeryNameGoesBeforeOneOfALikeName() {
    NameMatch names = new NameMatch(List.of("user_id", "Name", "absent"));
    assertThat(names.places(List.of("NAME", "User ID", "Name"))).containsExactly(1, 2, -1);
  }

  @Test
  void aHeaderIsMatchedByTheSameRule() {
    assertThat(
            ColumnNames.places(
                List.of("user_id", "Name", "a_b", "column_5"),
                List.of("NAME", " User-ID", "Name", "a.b", "")))
        .containsExactly(1, 2, 3, 4);
  }

  @Test
  void theFirstSpellingNamesANewColumn() {
    NameMatch names = new NameMatch(List.of());
    assertThat(names.find("first name")).isEmpty();
    assertThat(Stream.of("First Name", "first_name", "other").map(names::findOrAdd))
        .containsExactly("First Name", "First Name", "other");
    assertThat(names.find("first name")).contains("First Name");
  }
}
