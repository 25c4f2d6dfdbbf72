package shop;

import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import seqmark.hibernate.SeqmarkId;

@Entity
class Receipt {
  @Id
  @SeqmarkId("receipts")
  String number;
}
