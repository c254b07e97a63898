/** Sending dead letters to their tables again. */
@NullMarked
package io.lancetier.lake.admin.replay;

import org.jspecify.annotations.NullMarked;
