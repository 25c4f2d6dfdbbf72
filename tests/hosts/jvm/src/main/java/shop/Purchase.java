package shop;

import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import seqmark.hibernate.SeqmarkId;

@Entity
class Purchase {
  @Id
  @SeqmarkId("orders")
  Long id;
}
