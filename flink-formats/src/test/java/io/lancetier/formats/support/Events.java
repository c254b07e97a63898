package io.lancetier.formats.support;

import com.fasterxml.jackson.databind.node.TextNode;

/**
 * Debezium's events in Kafka Connect's envelope, for the cases that no real server is needed for.
 * Quotes are single.
 */
public final class Events {
  private Events() {}

  /**
   * {@code fields} are Connect's schemas of the columns, and {@code rest} the payload's other
   * members.
   */
  public static String of(String database, String table, String fields, String op, String rest) {
    return json(
            "{'schema':{'type':'struct','fields':[{'type':'struct','field':'after','fields':["
                + fields
                + "]}]},'payload':{'op':'"
                + op
                + "',"
                + rest
                + (rest.isEmpty() ? "" : ",")
                + "'source':{'connector':'postgresql','name':'shop','db':'postgres','lsn':7,'schema':")
        + TextNode.valueOf(database)
        + ",\"table\":"
        + TextNode.valueOf(table)
        + "}}}";
  }

  public static String field(String name, String type) {
    return "{'field':'" + name + "','type':'" + type + "','optional':true}";
  }

  public static String json(String singleQuoted) {
    return singleQuoted.replace('\'', '"');
  }
}
