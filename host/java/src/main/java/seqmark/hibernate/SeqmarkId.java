package seqmark.hibernate;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.hibernate.annotations.IdGeneratorType;

/**
 * Draws an entity's ID from a sequence. A {@code Long} or an {@code Integer} gets an ID, and a
 * {@code String} a number.
 *
 * <p>Hibernate's properties {@code seqmark.store} and {@code seqmark.token} name the store, which
 * is otherwise the command's. The first can also be an open {@link seqmark.Seqmark}.
 */
@IdGeneratorType(SeqmarkIdGenerator.class)
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.FIELD, ElementType.METHOD})
public @interface SeqmarkId {
  /** The sequence's name. */
  String value();
}
