package io.lancetier.lake.evolve;

import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.config.EmbedSpec;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.metadata.DeadLetterPlace;
import io.lancetier.lake.metadata.Declarations;
import io.lancetier.lake.metadata.EmbedRules;
import io.lancetier.lake.metadata.ExpiryRule;
import io.lancetier.lake.metadata.Retention;
import io.lancetier.lake.metadata.SequenceRule;
import io.lancetier.lake.schema.DeclarationChecks;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Stores in a table what its properties declare, so that every writer and maintainer goes by it.
 */
public final class TableRules {
  private TableRules() {}

  /**
   * Stores the indexes, embeddings, chunks, expiry and sequence of {@code options} and, for a sink,
   * their retention and where its bad rows go. What they do not mention stays.
   */
  public static void store(TableOptions options, boolean withRetention) {
    storeDerived(options);
    if (options.isSet(Property.EXPIRY_AFTER)) {
      ExpiryRule.store(options);
    }
    if (options.isSet(Property.SEQUENCE_COLUMN) || options.isSet(Property.SEQUENCE_RETENTION)) {
      SequenceRule.store(options);
    }
    if (withRetention && options.isSet(Property.RETAIN_ALL_FOR)) {
      Retention.store(options);
    }
    Declarations.update(options, withRetention);
    if (withRetention) {
      DeadLetterPlace.store(options);
    }
  }

  /** Stores a sink's retention, and those of its rules whose columns {@code schema} has by now. */
  public static void storeFor(Schema schema, TableOptions options) {
    TableOptions present =
        options.withDeclarationsOf(column -> Fields.atPath(schema.getFields(), column).isPresent());
    DeclarationChecks.check(schema, present);
    store(present, true);
  }

  /** The chunks and the embeddings alone. */
  public static void storeDerived(TableOptions options) {
    ChunkDeclaration.store(options);
    LanceTable table = new LanceTable(options);
    for (EmbedSpec spec : options.embeddings()) {
      if (spec.withdraws()) {
        VectorColumns.withdraw(table, spec.column());
      } else if (spec.from() != null || spec.model() != null) {
        EmbedRules.store(table, spec);
      }
    }
  }
}
