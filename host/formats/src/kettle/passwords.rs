//! Kettle's ways of writing a password.

use std::collections::HashMap;

use md5::Md5;
use num_bigint::BigInt;
use seqmark_core::{Result, refuse};
use sha2::{Digest, Sha256};

use crate::at_line;

/// What every Kettle installation XORs its passwords with.
const SEED: &[u8] = b"2be98afc86aa7f2e4cb79ce10bef2cfba";

/// A password that may be `Encrypted`. `None` if it is damaged.
pub(super) fn decrypt(text: &str) -> Option<String> {
    let Some(hex) =
        text.strip_prefix("Encrypted").filter(|rest| rest.is_empty() || rest.starts_with(' ')).map(str::trim)
    else {
        return Some(text.into());
    };
    if hex.is_empty() {
        return Some(String::new());
    }
    String::from_utf8(
        (BigInt::parse_bytes(hex.as_bytes(), 16)? ^ BigInt::parse_bytes(SEED, 16)?).to_signed_bytes_be(),
    )
    .ok()
}

enum Credential {
    /// The password's SHA-256, so that comparing takes no longer for a near miss.
    Plain([u8; 32]),
    Md5([u8; 16]),
    Crypt(String),
}

impl Credential {
    fn plain(password: impl AsRef<[u8]>) -> Credential {
        Credential::Plain(Sha256::digest(password).into())
    }

    fn parse(text: &str) -> Option<Credential> {
        Some(match text.split_once(':') {
            Some(("MD5", digest)) => Credential::Md5(hex::decode(digest).ok()?.try_into().ok()?),
            Some(("CRYPT", hash)) => {
                let is_digit = |c: char| c.is_ascii_alphanumeric() || c == '.' || c == '/';
                (hash.len() == 13 && hash.chars().all(is_digit)).then(|| Credential::Crypt(hash.into()))?
            }
            Some(("OBF", groups)) if groups.len().is_multiple_of(4) && !groups.is_empty() => {
                let byte = |group: &[u8]| {
                    let group = u32::from_str_radix(str::from_utf8(group).ok()?, 36).ok()?;
                    u8::try_from((group / 256 + group % 256).checked_sub(254)? / 2).ok()
                };
                Credential::plain(groups.as_bytes().chunks(4).map(byte).collect::<Option<Vec<_>>>()?)
            }
            Some(("OBF", _)) => return None,
            _ => (!text.is_empty()).then(|| Credential::plain(text))?,
        })
    }
}

/// Who may log in to Carte.
pub struct Logins(HashMap<String, Credential>);

impl Logins {
    pub(super) fn one(user: String, password: &str) -> Logins {
        Logins([(user, Credential::parse(password).unwrap_or_else(|| Credential::plain(password)))].into())
    }

    /// Reads `kettle.pwd`, whose lines are `user: credential[,role]`.
    pub fn read(bytes: &[u8]) -> Result<Logins> {
        let mut logins = HashMap::new();
        for (number, line) in (1..)
            .zip(crate::text(bytes)?.lines().map(str::trim))
            .filter(|(_, line)| !line.is_empty() && !line.starts_with(['#', '!']))
        {
            let (user, rest) =
                line.split_once([':', '=']).ok_or_else(|| at_line(number, "expected `user: password`"))?;
            let credential = Credential::parse(rest.split(',').next().unwrap_or_default().trim());
            logins.insert(
                user.trim().into(),
                credential.ok_or_else(|| {
                    at_line(number, format!("the password of {:?} is empty or damaged", user.trim()))
                })?,
            );
        }
        if logins.is_empty() {
            refuse!(Invalid, "it has no logins");
        }
        Ok(Logins(logins))
    }

    /// Whether this is a user's password.
    pub fn admit(&self, user: &str, password: &[u8]) -> bool {
        self.0.get(user).is_some_and(|credential| match credential {
            Credential::Plain(digest) => Sha256::digest(password)[..] == *digest,
            Credential::Md5(digest) => Md5::digest(password)[..] == *digest,
            Credential::Crypt(hash) => pwhash::unix_crypt::verify(password, hash),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encrypted_passwords_are_read() {
        for (text, plain) in [
            ("Encrypted 2be98afc86aa7f2e4cb79ce10df90acde", "abcd"),
            ("Encrypted 2be98afc86aa7f2e4cb1aa265cd86aac8", "cluster"),
            ("Encrypted 2be98afc86aa7f2e4cb79ce10be930c13", "aé"),
            ("Encrypted -2be98afc86aa7f2e4cb79ce10bef2f3ed", "é"),
            ("Encrypted ", ""),
            ("Encryptedly", "Encryptedly"),
        ] {
            assert_eq!(decrypt(text).as_deref(), Some(plain));
        }
        assert_eq!(decrypt("Encrypted xyz"), None);
    }

    #[test]
    fn each_kind_of_credential_admits_only_its_password() {
        for credential in [
            "cluster",
            "OBF:1v8w1uh21z7k1ym71z7i1ugo1v9q",
            "MD5:06b2d4b91b5c9eaa8c20a1c270f95b3c",
            "CRYPT:clI6KTnhJDHUQ",
        ] {
            let logins =
                Logins::read(format!("\u{FEFF}# who\r\n\r\n etl :  {credential} , admin \r\n").as_bytes())
                    .unwrap();
            assert!(
                logins.admit("etl", b"cluster")
                    && !logins.admit("etl", b"Cluster")
                    && !logins.admit("other", b"cluster"),
                "{credential}"
            );
        }
        for damaged in ["a: CRYPT:c I6KTnhJDHUQ", "a: OBF:1v8", "a: MD5:06", "a:", "a"] {
            assert!(
                Logins::read(format!("\n{damaged}").as_bytes())
                    .err()
                    .unwrap()
                    .message
                    .starts_with("line 2: "),
                "{damaged}"
            );
        }
    }
}
