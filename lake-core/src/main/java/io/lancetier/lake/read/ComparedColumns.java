package io.lancetier.lake.read;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonGenerator;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.schema.ArrowJson;
import io.lancetier.lake.schema.Digests;
import io.lancetier.lake.schema.EmbeddedColumn;
import io.lancetier.lake.schema.JsonOutput;
import io.lancetier.lake.schema.KeyBuffer;
import java.io.IOException;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.ObjLongConsumer;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.Float4Vector;
import org.apache.arrow.vector.complex.FixedSizeListVector;
import org.apache.arrow.vector.types.pojo.Field;
import org.roaringbitmap.RoaringBitmap;

/**
 * The columns of one version by which its rows are compared with another's.
 *
 * @param names for the name that each goes by in the comparison, its name in this version
 */
public record ComparedColumns(Snapshot version, SortedMap<String, String> names) {
  private static final int HASH_BYTES = 16;

  /**
   * Those of {@code version} that stand for the {@code wanted} columns of {@code named}: by their
   * names or, after a rename, by their field ids.
   */
  public static ComparedColumns of(Snapshot version, Snapshot named, List<String> wanted) {
    List<Field> own = version.schema().getFields();
    List<Field> others = named.schema().getFields();
    Map<Integer, String> paths = version.columnPaths();
    SortedMap<String, String> names = new TreeMap<>();
    named
        .columnPaths()
        .forEach(
            (id, name) -> {
              Optional<Field> renamed =
                  Optional.ofNullable(paths.get(id))
                      .flatMap(old -> Fields.named(own, old))
                      .filter(
                          old ->
                              Fields.named(others, old.getName()).isEmpty()
                                  && Fields.named(others, name)
                                      .filter(now -> now.getType().equals(old.getType()))
                                      .isPresent());
              if (wanted.contains(name)) {
                Fields.named(own, name)
                    .or(() -> renamed)
                    .ifPresent(column -> names.put(name, column.getName()));
              }
            });
    return new ComparedColumns(version, names);
  }

  /** The names of the columns that writers fill, and no model. */
  public static List<String> written(Snapshot version) {
    return version.schema().getFields().stream()
        .filter(field -> !EmbeddedColumn.isDerived(field))
        .map(Field::getName)
        .toList();
  }

  /**
   * For each fragment, what it reads each column from. Where that is equal in two versions, so are
   * the values.
   */
  public Map<Integer, Map<String, Object>> sources() {
    Map<Integer, Map<String, Object>> sources = new HashMap<>();
    version.fragmentIds().forEach(id -> sources.put(id, new HashMap<>()));
    version
        .columnPaths()
        .forEach(
            (field, path) ->
                names.forEach(
                    (name, stored) -> {
                      if (stored.equals(path)) {
                        new RowAccess(version)
                            .filesOf(List.of(stored))
                            .forEach(
                                (id, files) -> {
                                  if (!files.isEmpty()) {
                                    requireNonNull(sources.get(id))
                                        .put(name, List.of(field, files));
                                  }
                                });
                      }
                    }));
    return sources;
  }

  /**
   * Gives each of these rows' addresses with a hash of its values. A null counts like a column that
   * is not there, and a number alike in any width.
   */
  public void hash(Map<Integer, RoaringBitmap> offsets, ObjLongConsumer<KeyBuffer> hashes) {
    MessageDigest digest = Digests.sha256();
    KeyBuffer hash = new KeyBuffer();
    try (JsonGenerator json =
        JsonOutput.generator(
            new OutputStreamWriter(
                new DigestOutputStream(OutputStream.nullOutputStream(), digest), UTF_8))) {
      new AddressedRows(version, List.copyOf(names.values()))
          .forEach(
              offsets,
              (current, row, address) -> {
                for (Map.Entry<String, String> name : names.entrySet()) {
                  FieldVector values = current.batch().getVector(name.getValue());
                  if (values.isNull(row)) {
                    continue;
                  }
                  json.writeString(name.getKey());
                  if (values instanceof FixedSizeListVector vector
                      && vector.getDataVector() instanceof Float4Vector floats) {
                    // Printing an embedding would cost a hundred times more.
                    int bytes = vector.getListSize() * Float.BYTES;
                    json.flush();
                    digest.update(floats.getDataBuffer().nioBuffer((long) row * bytes, bytes));
                  } else {
                    new ArrowJson(json, current.dictionaries(), ComparedColumns::inAnyWidth)
                        .write(values, row);
                  }
                }
                json.flush();
                hash.set(digest.digest(), 0, HASH_BYTES);
                hashes.accept(hash, address);
              });
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A value in a form that no widening of its column changes. */
  private static Object inAnyWidth(Object value) {
    if (value instanceof Float || value instanceof Double) {
      Double number = ((Number) value).doubleValue();
      return number.equals((double) number.longValue()) ? (Object) number.longValue() : number;
    }
    if (value instanceof BigDecimal decimal) {
      BigDecimal plain = decimal.stripTrailingZeros();
      return plain.scale() <= 0 ? plain.toBigInteger() : plain;
    }
    return value;
  }
}
