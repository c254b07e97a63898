/** Loads the engine's native code. */
@NullMarked
package io.lancetier.engine.jni;

import org.jspecify.annotations.NullMarked;
