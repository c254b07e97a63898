package io.lancetier.engine.manifest;

import static io.lancetier.engine.testing.RawRows.LONG;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.UnknownFieldSet;
import io.lancetier.engine.Allocators;
import io.lancetier.engine.disk.TableFolder;
import io.lancetier.engine.proto.Proto;
import io.lancetier.engine.table.IndexSegment;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.testing.Raw;
import io.lancetier.engine.testing.RawRows;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.lance.Dataset;
import org.lance.index.IndexType;

class ManifestTest {
  @TempDir Path dir;
  private Manifest stored;

  @BeforeEach
  void withStableRowIdsAndADeletion() throws IOException {
    try (VectorSchemaRoot batch = RawRows.batch(0, LONG, List.of(1, 2, 3));
        ArrowReader rows = RawRows.reader(batch)) {
      Dataset.write()
          .allocator(Allocators.SHARED)
          .uri(dir.toString())
          .enableStableRowIds(true)
          .reader(rows)
          .execute()
          .close();
    }
    stored =
        new Raw(dir)
            .delete("id = 1")
            .index("id", IndexType.BTREE)
            .guarded()
            .withLatest(Snapshot::manifest);
  }

  private static List<UnknownFieldSet> unknown(Manifest manifest) {
    return List.of(
        manifest.message().getUnknownFields(),
        manifest.message().getFields(0).getUnknownFields(),
        manifest.fragmentsSince(Manifest.EMPTY).findFirst().orElseThrow().getUnknownFields());
  }

  @Test
  void anEditKeepsTheFieldsThatItDoesNotKnow() throws IOException {
    Manifest edited = stored.renamed(name -> name + "2").withoutDeletions();
    Manifest read =
        new Manifest(Proto.Manifest.parseFrom(edited.message().toByteArray()), stored.indexList());
    assertThat(read.fieldPaths().values()).containsExactlyInAnyOrder("id2", "c2");
    assertThat(read.fragmentsSince(Manifest.EMPTY)).noneMatch(Proto.Fragment::hasDeletions);
    assertThat(unknown(read))
        .noneMatch(fields -> fields.asMap().isEmpty())
        .isEqualTo(unknown(stored));
  }

  @Test
  void anIndexReadsAsTheSdkListsIt() throws IOException {
    assertThat(stored.indexes().stream().map(IndexSegment::of))
        .containsExactly(IndexSegment.of(new Raw(dir).get(Dataset::getIndexes).get(0)));
  }

  @Test
  void aTornFileIsNoManifest() throws IOException {
    byte[] file = Files.readAllBytes(TableFolder.find(dir, stored.message().getVersion()));
    assertThat(Manifest.parse(file)).contains(stored);
    assertThat(Manifest.parse(new byte[0])).isEmpty();
    assertThat(Manifest.parse(Arrays.copyOf(file, file.length - 1))).isEmpty();
    Arrays.fill(file, 0, file.length - 16, (byte) 0);
    assertThat(Manifest.parse(file)).isEmpty();
  }
}
