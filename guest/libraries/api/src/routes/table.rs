//! Every route: its method, its path, the role that it needs, and the types of its query, body and reply.
//! The server, the client and the OpenAPI document all follow from this.

use seqmark_core::{LedgerLine, LedgerPage, LedgerQuery, Recovered};

use super::{BackupFile, Document, Endpoint, Metrics, Needs, Nothing, Optional, OrText, Route, Text};
use crate::*;

macro_rules! routes {
    ($($tag:literal { $(
        $(#[doc = $doc:literal])+
        $id:ident: $method:ident $path:literal $needs:ident $(.$option:ident($($value:expr)?))*,
        ($query:ty, $body:ty) -> $reply:ty;
    )+ })+) => {
        $($(
            $(#[doc = $doc])+
            pub const $id: Route<$query, $body, $reply> =
                Route::at(Endpoint::new(stringify!($method), $path, Needs::$needs)$(.$option($($value)?))*);
        )+)+

        /// Them all, without their types.
        pub const ALL: &[Endpoint] = &[$($($id.endpoint),+),+];

        #[cfg(feature = "openapi")]
        pub(super) fn describe_all(document: &mut utoipa::openapi::OpenApi) {
            $($($id.describe(document, stringify!($id), $tag, concat!($($doc),+));)+)+
        }
    };
}

routes! {
    "sequences" {
        /// List sequences. An issuer sees only the names that it may use.
        LIST: GET "/v1/sequences" AnyToken, (ListQuery, Nothing) -> SequencePage;
        /// Create a sequence. A name that was deleted carries on from its old tidemark.
        CREATE: POST "/v1/sequences" Admin.answers(201), (Nothing, Settings) -> SequenceJson;
        /// Describe a sequence.
        DESCRIBE: GET "/v1/sequences/{name}" AnyToken, (Nothing, Nothing) -> SequenceJson;
        /// Alter a sequence. Send the `version` that you read, and the edit is refused with `conflict` if it has
        /// changed since.
        ALTER: PATCH "/v1/sequences/{name}" Admin, (Nothing, Settings) -> SequenceJson;
        /// Delete a sequence. Its tidemark is kept, in case the name is created again.
        DELETE: DELETE "/v1/sequences/{name}" Admin, (Nothing, Nothing) -> SequenceJson;
        /// Move a sequence forward.
        ADVANCE: POST "/v1/sequences/{name}/advance" Admin, (Nothing, AdvanceRequest) -> SequenceJson;
        /// Restart a sequence, and so repeat its IDs.
        RESTART: POST "/v1/sequences/{name}/restart" Admin, (Nothing, RestartRequest) -> SequenceJson;
        /// Pause a sequence. Every server refuses draws within two seconds. Other holders issue the IDs that they
        /// already have.
        PAUSE: POST "/v1/sequences/{name}/pause" Admin, (Nothing, Nothing) -> SequenceJson;
        /// Resume a sequence.
        RESUME: POST "/v1/sequences/{name}/resume" Admin, (Nothing, Nothing) -> SequenceJson;
        /// Bring back a deleted sequence. It has the settings that it last had, and goes on from its tidemark.
        UNDELETE: POST "/v1/sequences/{name}/undelete" Admin, (Nothing, Nothing) -> SequenceJson;
        /// A sequence's use over time.
        USAGE: GET "/v1/sequences/{name}/usage" AnyToken, (Nothing, Nothing) -> Usage;
        /// Who has drawn from a sequence.
        CALLERS: GET "/v1/sequences/{name}/callers" Viewer, (PeriodQuery, Nothing) -> Callers;
        /// What this server last found in a sequence's columns.
        COLUMNS: GET "/v1/sequences/{name}/columns" Viewer, (Nothing, Nothing) -> ColumnChecks;
        /// Start supplying a column of PostgreSQL, stock it, or stop. Its own sequence then counts through blocks of this one.
        SUPPLY: POST "/v1/sequences/{name}/supplies" Admin.slow(), (Nothing, SupplyRequest) -> Supplies;
        /// Read a ledger. Its pages account for every number from the first to the last. A deleted sequence's can
        /// be read too.
        LEDGER: GET "/v1/sequences/{name}/ledger" Viewer, (LedgerQuery, Nothing) -> LedgerPage;
        /// Void a number of a ledger. It is never issued again, and its key is refused from then on.
        VOID: POST "/v1/sequences/{name}/void" Admin, (Nothing, VoidRequest) -> LedgerLine;
        /// List one branch of the tree of names, with counts.
        PREFIXES: GET "/v1/prefixes" AnyToken, (PrefixQuery, Nothing) -> Prefixes;
        /// List deleted sequences.
        LIST_DELETED: GET "/v1/deleted" Viewer, (ListQuery, Nothing) -> SequencePage;
        /// Describe a deleted sequence.
        DESCRIBE_DELETED: GET "/v1/deleted/{name}" Viewer, (Nothing, Nothing) -> SequenceJson;
        /// Make one change to many sequences. All or nothing, while draws go on. A viewer may ask for a dry run. An
        /// admin's body may be as large as 1 GiB.
        BULK: POST "/v1/bulk" Viewer.bulk(), (Nothing, BulkRequest) -> ChangePlan;
        /// Make the store agree with some definitions. All or nothing, and no tidemark moves back. A viewer may ask
        /// for a dry run. An admin's body may be as large as 1 GiB.
        APPLY: POST "/v1/apply" Viewer.bulk(), (Nothing, ApplyRequest) -> ChangePlan;
        /// Read the autocreate rules.
        GET_AUTOCREATE: GET "/v1/autocreate" Viewer, (Nothing, Nothing) -> AutocreateRules;
        /// Replace the autocreate rules. A rule keeps its `max` and its `settings`, which only `/v1/autocreate/rules` shows.
        SET_AUTOCREATE: PUT "/v1/autocreate" Admin, (Nothing, AutocreateRules) -> AutocreateRules;
        /// Read the autocreate rules, with all their settings.
        GET_RULES: GET "/v1/autocreate/rules" Viewer, (Nothing, Nothing) -> RulesJson;
        /// Replace the autocreate rules and all their settings.
        SET_RULES: PUT "/v1/autocreate/rules" Admin, (Nothing, RulesJson) -> RulesJson;
    }
    "ids" {
        /// Issue one ID. With `Accept: text/plain`, the reply is the ID and a line feed. A sequence that resets, or
        /// keeps a ledger, refuses: it has only numbers.
        NEXT: POST "/v1/sequences/{name}/next" Issuer, (DrawQuery, Nothing) -> OrText<Value>;
        /// Issue one number. That is an ID in its sequence's format. With `Accept: text/plain`, the reply is the
        /// number and a line feed.
        NUMBER: POST "/v1/sequences/{name}/number" Issuer, (DrawQuery, Optional<NumberRequest>) -> OrText<NumberJson>;
        /// Issue a block of IDs. A scattered sequence refuses, as those do that have only numbers.
        BLOCKS: POST "/v1/sequences/{name}/blocks" Issuer, (DrawQuery, BlockRequest) -> BlockJson;
        /// Reserve a block for a remote holder. This is WIT's `store.reserve`. It bypasses the block that the
        /// server holds.
        RESERVE: POST "/v1/sequences/{name}/reserve" Issuer, (ReserveQuery, ReserveRequest) -> ReservationJson;
    }
    "operations" {
        /// What to look at first.
        OVERVIEW: GET "/v1/overview" Viewer, (Nothing, Nothing) -> Overview;
        /// What all servers have given and refused over time, with the refusals by sequence, caller and cause.
        TRAFFIC: GET "/v1/traffic" Viewer, (PeriodQuery, Nothing) -> Traffic;
        /// Read the columns that sequences feed, now.
        CHECK: GET "/v1/check" Viewer.slow(), (CheckQuery, Nothing) -> ColumnChecks;
        /// How long each supplied database will last, as it was last seen.
        SUPPLIES: GET "/v1/supplies" Viewer, (SuppliesQuery, Nothing) -> Supplies;
        /// Read the audit trail.
        AUDIT: GET "/v1/audit" Viewer, (AuditQuery, Nothing) -> AuditPage;
        /// List tokens.
        LIST_TOKENS: GET "/v1/tokens" Admin, (Nothing, Nothing) -> TokenList;
        /// Create a token.
        CREATE_TOKEN: POST "/v1/tokens" Admin.answers(201), (Nothing, Token) -> CreatedToken;
        /// Suspend, resume or limit a token. This server follows at once, and others within two seconds. The last
        /// admin token is kept working.
        ALTER_TOKEN: PATCH "/v1/tokens/{name}" Admin, (Nothing, TokenChange) -> TokenStatus;
        /// Revoke a token. This server refuses it at once, and others within two seconds. The last admin token is
        /// kept.
        REVOKE_TOKEN: DELETE "/v1/tokens/{name}" Admin.answers(204), (Nothing, Nothing) -> Nothing;
        /// Give a token a new secret. The old one goes on working for a while, so that no caller fails.
        ROTATE_TOKEN: POST "/v1/tokens/{name}/rotate" Admin, (Nothing, Rotation) -> CreatedToken;
        /// What a token has drawn from.
        TOKEN_USAGE: GET "/v1/tokens/{name}/usage" Viewer, (PeriodQuery, Nothing) -> Callers;
        /// List tokens with their limits and last use.
        TOKEN_STATUS: GET "/v1/token-status" Admin, (Nothing, Nothing) -> TokenStatuses;
        /// Take over sequences from another tool. All or none, and only forward, so it can be sent twice. This body
        /// may be as large as 1 GiB.
        IMPORT: POST "/v1/import" Admin.bulk(), (Nothing, ImportRequest) -> ImportReport;
        /// Download a backup.
        BACKUP: GET "/v1/backup" Admin.bulk(), (Nothing, Nothing) -> BackupFile;
        /// Merge a backup into the store. No tidemark moves back. This body may be as large as 1 GiB.
        RESTORE: POST "/v1/restore" Admin.bulk(), (RestoreQuery, BackupFile) -> Restored;
        /// List reports that the store has gone back. A holder makes one by showing a block that the store does not
        /// know of. Missing sequences are listed too.
        REWINDS: GET "/v1/rewinds" Viewer, (Nothing, Nothing) -> Rewinds;
        /// Dismiss false reports that the store has gone back. No tidemark moves, so if a report was true, IDs will
        /// repeat.
        DISMISS_REWINDS: POST "/v1/rewinds/dismiss" Admin, (Nothing, Dismissal) -> Dismissed;
    }
    "store" {
        /// Describe the store.
        STORE_STATUS: GET "/v1/store" AnyToken, (Nothing, Nothing) -> StoreStatus;
        /// Declare whether replication is synchronous. If it is, a failover of the database needs no recovery. If
        /// that is not true, IDs will repeat.
        SET_REPLICATION: PUT "/v1/store/replication" Admin, (Nothing, Replication) -> StoreStatus;
        /// List the machines that a recovery must hear from.
        MACHINES: GET "/v1/store/machines" Viewer, (Nothing, Nothing) -> Machines;
        /// Take a machine off that list. This server's witness answers for it from then on.
        FORGET_MACHINE: POST "/v1/store/machines/forget" Admin.slow().answers(204), (Nothing, ForgetRequest) -> Nothing;
        /// Raise the store to the newest format. Programs of earlier releases that open the store refuse it from then
        /// on. Their HTTP clients keep working.
        UPGRADE: POST "/v1/upgrade" Admin.slow(), (Nothing, Nothing) -> Upgraded;
        /// Recover a store that has gone back, from the witnesses. If one is missing it needs a margin, by which every
        /// sequence moves on, and autocreate is then switched off. Read the notes. This body may be as large as 1 GiB.
        RECOVER: POST "/v1/recover" Admin.bulk(), (Nothing, RecoverRequest) -> Recovered;
        /// Remove old audit entries and usage.
        PRUNE: POST "/v1/prune" Admin.slow(), (Nothing, PruneRequest) -> Pruned;
    }
    "server" {
        /// Describe the server and the caller's token.
        SERVER: GET "/v1/server" AnyToken, (Nothing, Nothing) -> ServerInfo;
        /// Check that the server is up. It needs no token, and does not depend on the store: without one, blocks in
        /// memory still serve.
        HEALTH: GET "/healthz" NoToken, (Nothing, Nothing) -> Text;
        /// Check that the server can reserve. It needs no token. It fails while the store is out of reach, cannot
        /// be written, or must be recovered.
        READY: GET "/readyz" NoToken, (Nothing, Nothing) -> Text;
        /// This document.
        OPENAPI: GET "/openapi.json" AnyToken, (Nothing, Nothing) -> Document;
        /// Metrics for Prometheus.
        METRICS: GET "/metrics" Viewer, (Nothing, Nothing) -> Metrics;
    }
}
