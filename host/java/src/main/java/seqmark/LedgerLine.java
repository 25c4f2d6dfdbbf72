package seqmark;

import java.time.Instant;
import java.time.LocalDate;

/**
 * One number of a ledger, or a run of them that have no entries. What does not apply is null.
 *
 * @param fate issued, voided, skipped, earlier, in-doubt or missing
 * @param last the last of a run
 */
public record LedgerLine(
    String fate,
    String number,
    String last,
    long count,
    String key,
    LocalDate date,
    Instant at,
    String actor,
    String reason,
    Instant voidedAt,
    String voidedBy) {}
