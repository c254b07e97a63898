package io.lancetier.engine.file;

import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.Snapshot;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.FloatingPointVector;
import org.apache.arrow.vector.complex.FixedSizeListVector;
import org.apache.arrow.vector.complex.StructVector;
import org.apache.commons.lang3.StringUtils;
import org.roaringbitmap.RoaringBitmap;

/** Live rows of one version, picked at random. The same version gives the same rows. */
public record RowSample(Snapshot snapshot) {
  /** The vectors at a dotted path in up to {@code count} rows, in no order. Nulls are left out. */
  public List<float[]> vectors(String path, int count) {
    Random random = new Random(snapshot.version());
    long rows = snapshot.countRows();
    List<Long> positions =
        (rows <= count
                ? LongStream.range(0, rows)
                : random.longs(0, rows).distinct().limit(count).sorted())
            .boxed()
            .toList();
    List<String> names = List.of(StringUtils.split(path, '.'));
    List<float[]> vectors = new ArrayList<>();
    if (positions.isEmpty()) {
      return vectors;
    }
    try (Batches batches =
        new RowAccess(snapshot).take(addressesOf(positions), names.subList(0, 1))) {
      while (batches.next()) {
        FieldVector column = batches.batch().getVector(0);
        for (String name : names.subList(1, names.size())) {
          column = ((StructVector) column).getChild(name);
        }
        add((FixedSizeListVector) column, vectors);
      }
    }

    return vectors;
  }

  /** Among deleted rows, the engine takes seconds to find a thousand positions itself. */
  private List<Long> addressesOf(List<Long> positions) {
    List<Long> addresses = new ArrayList<>();
    long before = 0;
    for (FragmentInfo fragment : snapshot.fragments()) {
      RoaringBitmap live = null;
      while (addresses.size() < positions.size()
          && positions.get(addresses.size()) < before + fragment.rows()) {
        live = live != null ? live : liveRows(fragment);
        addresses.add(
            RowAccess.address(
                fragment.id(), live.select((int) (positions.get(addresses.size()) - before))));
      }
      before += fragment.rows();
    }
    return addresses;
  }

  private RoaringBitmap liveRows(FragmentInfo fragment) {
    RoaringBitmap live = RoaringBitmap.bitmapOfRange(0, fragment.physicalRows());
    if (fragment.deletedRows() > 0) {
      new RowAccess(snapshot).deletedRows(List.of(fragment.id())).values().forEach(live::andNot);
    }
    return live;
  }

  private static void add(FixedSizeListVector column, List<float[]> vectors) {
    if (!(column.getDataVector() instanceof FloatingPointVector values)) {
      return;
    }
    for (int row = 0; row < column.getValueCount(); row++) {
      if (!column.isNull(row)) {
        float[] vector = new float[column.getListSize()];
        for (int i = 0; i < vector.length; i++) {
          int at = row * vector.length + i;
          vector[i] = values.isNull(at) ? Float.NaN : (float) values.getValueAsDouble(at);
        }
        vectors.add(vector);
      }
    }
  }
}
