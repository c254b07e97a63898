/** Lance's manifests as they are stored. */
@NullMarked
package io.lancetier.engine.manifest;

import org.jspecify.annotations.NullMarked;
