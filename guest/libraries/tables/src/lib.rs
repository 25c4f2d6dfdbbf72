//! A store's records in the tables of an SQL database. [`Tables`] is the backend, over any
//! [`Connection`] that runs statements. The statements are the same for each database.

mod connection;
mod file;
mod rows;
mod statements;
mod tables;
mod witness;

pub use connection::{Connection, Connections, EachRow, Mode, Param, Row, Swap, Within};
pub use file::{FileEvidence, FileFacts};
pub use statements::{READ_HEAD, READ_RECORD, READ_STATE, TABLES, UNSETTLED, schema};
pub use tables::{Opened, Tables};
pub use witness::{RunInWitness, WitnessConnection, in_witness};
