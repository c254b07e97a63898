package io.lancetier.lake.upsert;

import io.lancetier.engine.file.WrittenFile;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.roaringbitmap.RoaringBitmap;

/**
 * The whole rows of one commit, kept from one attempt to the next.
 *
 * <p>A commit must be sent before the next writer changes the table. Writing all its rows again
 * after each conflict would lose that race for ever, and by more as the backlog grows. So the rows
 * lie in pieces, and only a piece whose sources have changed is written again, as smaller ones.
 */
final class ComposedRows {
  private static final int SPLIT = 8;
  private static final int LEAST_ROWS = 128;

  private record Piece(RoaringBitmap rows, RowComposer.Sources sources, List<WrittenFile> files) {}

  private List<Piece> pieces = List.of();
  private RoaringBitmap all = new RoaringBitmap();

  /** The files of these staged rows, in their order. */
  List<WrittenFile> write(RowComposer composer, RoaringBitmap rows) {
    List<Piece> next = new ArrayList<>();
    if (!rows.equals(all)) {
      next.add(piece(composer, rows));
    } else {
      for (Piece piece : pieces) {
        if (piece.sources.equals(composer.sourcesOf(piece.rows))) {
          next.add(piece);
        } else {
          split(piece.rows).forEach(part -> next.add(piece(composer, part)));
        }
      }
    }
    pieces = next;
    all = rows;
    return pieces.stream().flatMap(piece -> piece.files.stream()).toList();
  }

  /** How many values were marked as unchanged, and had no earlier row. */
  long unresolved() {
    return pieces.stream().mapToLong(piece -> piece.sources.unresolved()).sum();
  }

  private static Piece piece(RowComposer composer, RoaringBitmap rows) {
    Iterator<RowComposer.Wanted> wanted =
        rows.stream()
            .mapToObj(row -> new RowComposer.Wanted(StagedRows.source(row), null))
            .iterator();
    return new Piece(rows, composer.sourcesOf(rows), composer.write(wanted, false));
  }

  private static List<RoaringBitmap> split(RoaringBitmap rows) {
    int size = Math.max(LEAST_ROWS, rows.getCardinality() / SPLIT + 1);
    List<RoaringBitmap> parts = new ArrayList<>();
    for (RoaringBitmap rest = rows; !rest.isEmpty(); ) {
      RoaringBitmap part = rest.limit(size);
      parts.add(part);
      rest = RoaringBitmap.andNot(rest, part);
    }
    return parts;
  }
}
