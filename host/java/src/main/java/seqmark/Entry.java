package seqmark;

import java.time.LocalDate;

/**
 * What a ledger has for a key.
 *
 * @param date the one that the key was first given with, or else the day on which it was issued
 * @param note a sentence that says so, if that is not the date that you have just given; or null
 */
public record Entry(String number, LocalDate date, String note) {}
