package io.lancetier.lake.ingest;

import io.lancetier.engine.LakeException;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.write.BadRowException;
import io.lancetier.lake.write.WriterOutput;
import java.util.List;
import java.util.function.Supplier;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Does with a writer's bad rows what {@code on_bad_row} says. */
public final class BadRows implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(BadRows.class);
  private static final int MOST_LOGGED = 10;
  private static final int LONGEST_QUOTE = 120;

  private @Nullable DeadLetterWriter deadLetters;
  private long count;

  /** What deals with the bad rows for the table at {@code address}. */
  public TableWriter.Rejects of(TableOptions options, String address) {
    return (row, kind, bad) -> reject(options, address, row, kind, bad);
  }

  private void reject(
      TableOptions options,
      String address,
      Supplier<String> row,
      String kind,
      BadRowException bad) {
    Property.OnBadRow action = options.get(Property.ON_BAD_ROW);
    Supplier<String> json = () -> bad.record().orElseGet(row);
    if (action == Property.OnBadRow.FAIL) {
      throw new LakeException(
          "A row does not fit the table "
              + address
              + ": "
              + bad.getMessage()
              + (kind.isEmpty()
                  ? ""
                  : ". The row: " + StringUtils.abbreviate(json.get(), LONGEST_QUOTE))
              + ". Nothing since the last checkpoint was committed. Mend the row, or set"
              + " 'on_bad_row' to dead_letter or skip.");
    }
    if (count++ < MOST_LOGGED) {
      LOG.warn("A row does not fit {}: {}", address, bad.getMessage());
    }
    if (action == Property.OnBadRow.DEAD_LETTER) {
      deadLetters = deadLetters != null ? deadLetters : new DeadLetterWriter(options);
      deadLetters.write(address, json.get(), kind, bad);
    }
  }

  /** The dead letters since the last call. */
  public WriterOutput finish(int writer) {
    return new WriterOutput(
        writer, deadLetters == null ? List.of() : deadLetters.finish(), List.of());
  }

  @Override
  public void close() {
    if (deadLetters != null) {
      deadLetters.close();
    }
  }
}
