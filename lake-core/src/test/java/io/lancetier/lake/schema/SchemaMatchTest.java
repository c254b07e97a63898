package io.lancetier.lake.schema;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.schema.SchemaRules;
import io.lancetier.lake.testing.Tables;
import java.util.List;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SchemaMatchTest {
  private static final ArrowType INT = new ArrowType.Int(32, true);
  private static final ArrowType LONG = new ArrowType.Int(64, true);

  private static SchemaMatch match(List<Field> stream, List<Field> table, String... options) {
    return SchemaMatch.of(
        new Schema(stream), new Schema(table), FileFormat.V2_1, Tables.options("/t", options));
  }

  @Test
  void filesTakeTheTablesOrderAndTypesThenTheNewColumns() {
    Field text = Field.nullable("b", ArrowType.LargeUtf8.INSTANCE);
    Field added = Field.nullable("new", INT);
    SchemaMatch match =
        match(
            List.of(added, Field.nullable("a", INT), Field.nullable("b", ArrowType.Utf8.INSTANCE)),
            List.of(text, Field.nullable("unused", INT), Field.notNullable("a", LONG)));
    assertThat(match.fileSchema().getFields())
        .containsExactly(text, Field.notNullable("a", LONG), added);
    assertThat(match.newColumns()).containsExactly(added);
  }

  @Test
  void everyLossyDifferenceIsListed() {
    ArrowType micros = new ArrowType.Timestamp(TimeUnit.MICROSECOND, "UTC");
    List<Field> stream =
        List.of(
            Field.nullable("narrowed", LONG),
            Field.nullable("time", micros),
            Field.nullable("offset", micros),
            Field.notNullable("extra", INT),
            Field.nullable("CASE", INT));
    List<Field> table =
        List.of(
            Field.nullable("narrowed", INT),
            Field.nullable("time", new ArrowType.Timestamp(TimeUnit.MILLISECOND, "UTC")),
            Field.nullable("offset", new ArrowType.Timestamp(TimeUnit.MICROSECOND, "+08:00")),
            Field.notNullable("required", INT),
            Field.nullable("case", INT));
    assertThatThrownBy(() -> match(stream, table))
        .hasMessageContainingAll(
            "'narrowed' is BIGINT in the stream and INT",
            "TIMESTAMP_LTZ(6) in the stream and TIMESTAMP_LTZ(3)",
            "zone +08:00",
            "'required' is NOT NULL",
            "only nullable columns",
            "letter case");
  }

  @Test
  void evolutionCanBeTurnedOff() {
    assertThatThrownBy(
            () ->
                match(
                    List.of(Field.nullable("a", INT), Field.nullable("b", INT)),
                    List.of(Field.nullable("a", INT)),
                    "schema_evolution",
                    "none"))
        .hasMessageContaining("'b' is not in the table");
  }

  @ParameterizedTest
  @ValueSource(strings = {"a.b", "a`b", "_rowid", ""})
  void namesThatTheEngineMishandlesAreRefused(String name) {
    assertThatThrownBy(() -> SchemaRules.check(new Schema(List.of(Field.nullable(name, INT)))))
        .hasMessageContaining("column '" + name + "'");
  }

  @ParameterizedTest
  @CsvSource({"vector,btree", "id,inverted", "labels,ivf_pq", "tag,label_list", "nothing,bitmap"})
  void anIndexMustSuitItsColumn(String column, String type) {
    assertThatThrownBy(
            () ->
                DeclarationChecks.checkIndex(
                    Tables.SCHEMA,
                    Tables.options("/t", "index." + column + ".type", type).indexes().get(0)))
        .hasMessageContaining("index." + column + ".type");
  }
}
