/** Lets a table's columns grow with records that have more or wider fields than its first. */
@NullMarked
package io.lancetier.formats.grow;

import org.jspecify.annotations.NullMarked;
