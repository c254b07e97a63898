package io.lancetier.lake.config;

import io.lancetier.engine.store.TableLocation;
import java.io.Serializable;
import java.util.List;

/** The checked properties of all tables of one sink, each of which is known by an id. */
public sealed interface SinkTables extends Serializable permits OneTable, Warehouse {
  /** The id of the table at the sink's own {@link #uri}. */
  String OWN = "";

  /** A dead-letter table's id is this and its address. */
  String DEAD_LETTERS = "!";

  /** The properties of the sink's operators. */
  TableOptions shared();

  /** What the sink is known by: the address of its table, or of its folder of tables. */
  String uri();

  /** The ids of the tables that the sink has from its start. Any others come with their rows. */
  List<String> declared();

  /** The properties of a table that does not hold dead letters. */
  TableOptions ofRows(String id);

  /** The properties by which a table is maintained. */
  TableOptions forMaintenance(String id);

  /**
   * Each set of properties that a table of rows can have. Only a declared table's has its place.
   */
  List<TableOptions> variants();

  /** Whether any table can want maintenance. */
  boolean maintainsAny();

  default TableOptions byId(String id) {
    return isDeadLetters(id)
        ? shared().forDeadLetters(id.substring(DEAD_LETTERS.length()))
        : ofRows(id);
  }

  static String idOfDeadLetters(TableLocation place) {
    return DEAD_LETTERS + place.uri();
  }

  static boolean isDeadLetters(String id) {
    return id.startsWith(DEAD_LETTERS);
  }
}
