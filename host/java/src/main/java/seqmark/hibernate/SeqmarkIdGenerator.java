package seqmark.hibernate;

import java.util.EnumSet;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.hibernate.SessionFactory;
import org.hibernate.SessionFactoryObserver;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.hibernate.generator.AnnotationBasedGenerator;
import org.hibernate.generator.BeforeExecutionGenerator;
import org.hibernate.generator.EventType;
import org.hibernate.generator.EventTypeSets;
import org.hibernate.generator.GeneratorCreationContext;
import org.hibernate.id.IdentifierGenerationException;
import seqmark.Builder;
import seqmark.Seqmark;

/** What {@link SeqmarkId} stands for. */
public final class SeqmarkIdGenerator
    implements BeforeExecutionGenerator, AnnotationBasedGenerator<SeqmarkId> {
  private static final long serialVersionUID = 1;

  /** All the entities of a factory share an allocator, until that is closed. */
  private static final Map<SessionFactory, Seqmark> OPEN = new ConcurrentHashMap<>();

  private String sequence;

  @Override
  public void initialize(SeqmarkId annotation, GeneratorCreationContext context) {
    sequence = annotation.value();
  }

  @Override
  public EnumSet<EventType> getEventTypes() {
    return EventTypeSets.INSERT_ONLY;
  }

  @Override
  public Object generate(
      SharedSessionContractImplementor session, Object entity, Object current, EventType event) {
    Seqmark ids = OPEN.computeIfAbsent(session.getFactory(), factory -> open(session.getFactory()));
    Class<?> type = session.getEntityPersister(null, entity).getIdentifierType().getReturnedClass();
    if (type == String.class) {
      return ids.nextNumber(sequence);
    } else if (type == Long.class) {
      return ids.next(sequence);
    } else if (type == Integer.class) {
      return Math.toIntExact(ids.next(sequence));
    }
    throw new IdentifierGenerationException(
        "@SeqmarkId is for a Long, an Integer or a String, and not " + type.getName());
  }

  private static Seqmark open(SessionFactoryImplementor factory) {
    Object store = factory.getProperties().get("seqmark.store");
    Builder builder = Seqmark.builder();
    if (factory.getProperties().get("seqmark.token") instanceof String token) {
      builder.token(token);
    }
    Seqmark ids =
        store instanceof Seqmark given
            ? given
            : store == null ? builder.open() : builder.open(store.toString());
    factory.addObserver(new Closing(ids != store));
    return ids;
  }

  private record Closing(boolean isOurs) implements SessionFactoryObserver {
    @Override
    public void sessionFactoryClosed(SessionFactory factory) {
      Seqmark ids = OPEN.remove(factory);
      if (isOurs) {
        ids.close();
      }
    }
  }
}
