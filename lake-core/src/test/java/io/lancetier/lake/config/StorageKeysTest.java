package io.lancetier.lake.config;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.store.TableLocation;
import io.lancetier.lake.testing.Tables;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The expected names are those that the engine's clients read. No store is opened here. */
class StorageKeysTest {
  @ParameterizedTest
  @CsvSource({
    "s3,session_token,aws_session_token",
    "oss,endpoint,oss_endpoint",
    "oss,region,oss_region",
    "oss,access_key_id,oss_access_key_id",
    "oss,secret_access_key,oss_secret_access_key",
    "oss,session_token,oss_security_token",
    "gs,endpoint,google_base_url",
    "az,endpoint,azure_storage_endpoint"
  })
  void aBareKeyGetsTheStoresNameWhichWinsOverIt(String scheme, String bare, String own) {
    String path = scheme + "://bucket/t";
    TableLocation location = Tables.options(path, bare, "bare").location();
    assertThat(location.storage()).isEqualTo(Map.of(own, "bare"));
    assertThat(location.ignoredKeys()).isEmpty();
    assertThat(TableLocation.isSecret(own)).isEqualTo(TableLocation.isSecret(bare));
    assertThat(Tables.options(path, bare, "bare", "storage." + own, "own").location().storage())
        .isEqualTo(Map.of(own, "own"));
  }

  @Test
  void keysThatAStoreIgnoresArePointedOut() {
    assertThat(Tables.options("az://c/t", "access_key_id", "a").location().ignoredKeys().orElse(""))
        .contains("'access_key_id'", "storage.account_key");
    assertThat(Tables.options("gs://b/t", "session_token", "a").location().ignoredKeys().orElse(""))
        .contains("'session_token'", "storage.google_storage_token");
  }
}
