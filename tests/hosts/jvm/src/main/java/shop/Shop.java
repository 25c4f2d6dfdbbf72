package shop;

import jakarta.persistence.EntityManager;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * Stores three purchases and receipts, of which the second is rolled back, and prints what the
 * tables have.
 */
@SpringBootApplication
class Shop {
  public static void main(String[] given) {
    try (var application = SpringApplication.run(Shop.class, given)) {
      EntityManager entities = application.getBean(EntityManager.class);
      for (boolean isKept : new boolean[] {true, false, true}) {
        application
            .getBean(TransactionTemplate.class)
            .executeWithoutResult(
                transaction -> {
                  entities.persist(new Purchase());
                  entities.persist(new Receipt());
                  if (!isKept) {
                    transaction.setRollbackOnly();
                  }
                });
      }
      System.out.print(
          entities.createQuery("select id from Purchase order by 1", Long.class).getResultList());
      System.out.println(
          entities
              .createQuery("select number from Receipt order by 1", String.class)
              .getResultList());
    }
  }
}
