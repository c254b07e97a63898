package io.lancetier.engine.store;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.jni.NativeLibraries;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.lance.namespace.DirectoryNamespace;
import org.lance.namespace.LanceNamespace;
import org.lance.namespace.RestNamespace;
import org.lance.namespace.errors.NamespaceNotFoundException;
import org.lance.namespace.errors.TableNotFoundException;
import org.lance.namespace.model.CreateNamespaceRequest;
import org.lance.namespace.model.DeclareTableRequest;
import org.lance.namespace.model.DescribeNamespaceRequest;
import org.lance.namespace.model.DescribeTableRequest;
import org.lance.namespace.model.DescribeTableResponse;
import org.lance.namespace.model.DropNamespaceRequest;
import org.lance.namespace.model.DropTableRequest;
import org.lance.namespace.model.ListNamespacesRequest;
import org.lance.namespace.model.ListTablesRequest;

/**
 * A Lance namespace: a service, or a directory, that knows tables by name. An id is the names on
 * the way from its root.
 */
public final class Namespace implements AutoCloseable {
  private final LanceNamespace client;
  private final boolean rest;
  private final Map<String, String> properties;

  /** Where a table is, and the storage options that the namespace hands out for it. */
  public record Place(String uri, Map<String, String> storage) {}

  private record Page(Set<String> names, @Nullable String next) {}

  /** {@code properties} go to the engine's client as they are. */
  public Namespace(boolean rest, Map<String, String> properties) {
    NativeLibraries.load();
    this.rest = rest;
    this.properties = Map.copyOf(properties);
    client = rest ? new RestNamespace() : new DirectoryNamespace();
    require(
        () -> {
          client.initialize(properties, Allocators.SHARED);
          return true;
        });
  }

  public List<String> children() {
    return pages(
        token -> {
          var page =
              client.listNamespaces(new ListNamespacesRequest().id(List.of()).pageToken(token));
          return new Page(page.getNamespaces(), page.getPageToken());
        });
  }

  public List<String> tables(List<String> id) {
    return pages(
        token -> {
          var page = client.listTables(new ListTablesRequest().id(id).pageToken(token));
          return new Page(page.getTables(), page.getPageToken());
        });
  }

  private List<String> pages(Function<@Nullable String, Page> pages) {
    Set<String> names = new TreeSet<>();
    Set<String> tokens = new HashSet<>();
    String token = null;
    // A page may be empty and still have others after it.
    do {
      String asked = token;
      Page page = require(() -> pages.apply(asked));
      names.addAll(page.names());
      token = page.next();
      if (token != null && !token.isEmpty() && !tokens.add(token)) {
        throw new LakeException(
            "The Lance namespace gave the same page token twice, so its list may be incomplete.");
      }
    } while (token != null && !token.isEmpty());
    return List.copyOf(names);
  }

  /** A child's properties, if it exists. */
  public Optional<Map<String, String>> describe(List<String> id) {
    return find(
        () ->
            Objects.requireNonNullElse(
                client.describeNamespace(new DescribeNamespaceRequest().id(id)).getProperties(),
                Map.of()));
  }

  public void create(List<String> id, Map<String, String> values) {
    require(() -> client.createNamespace(new CreateNamespaceRequest().id(id).properties(values)));
  }

  public void drop(List<String> id) {
    require(() -> client.dropNamespace(new DropNamespaceRequest().id(id)));
  }

  public Optional<Place> findTable(List<String> id) {
    DescribeTableResponse table =
        find(() -> client.describeTable(new DescribeTableRequest().id(id))).orElse(null);
    if (table == null) {
      return Optional.empty();
    }
    if (Boolean.TRUE.equals(table.getManagedVersioning())) {
      throw new LakeException(
          "The namespace keeps the versions of "
              + String.join(".", id)
              + " itself, and Lance Tier commits only to the table's own store.");
    }
    return Optional.of(
        new Place(
            table.getLocation(),
            VendedCredentials.optionsFor(
                new VendedCredentials.Origin(rest, properties, id), storageIn(table))));
  }

  /** The storage options that it hands out for a table just now. */
  Map<String, String> storageOf(List<String> id) {
    return storageIn(require(() -> client.describeTable(new DescribeTableRequest().id(id))));
  }

  private static Map<String, String> storageIn(DescribeTableResponse table) {
    return Objects.requireNonNullElse(table.getStorageOptions(), Map.of());
  }

  /** Reserves a name and a place for a table that is yet to be written. */
  public void declareTable(List<String> id) {
    require(() -> client.declareTable(new DeclareTableRequest().id(id)));
  }

  public void dropTable(List<String> id) {
    require(() -> client.dropTable(new DropTableRequest().id(id)));
  }

  private <T> Optional<T> find(Callable<T> call) {
    try {
      return Optional.of(call.call());
    } catch (NamespaceNotFoundException | TableNotFoundException e) {
      return Optional.empty();
    } catch (Exception e) {
      throw failure(e);
    }
  }

  private <T> T require(Callable<T> call) {
    try {
      return call.call();
    } catch (Exception e) {
      throw failure(e);
    }
  }

  /** The cause is left out, since its message may quote a secret. */
  private LakeException failure(Exception cause) {
    return new LakeException(
        "The Lance namespace failed: "
            + TableLocation.hideSecrets(String.valueOf(cause.getMessage()), properties));
  }

  @Override
  public void close() {
    require(
        () -> {
          ((AutoCloseable) client).close();
          return true;
        });
  }
}
