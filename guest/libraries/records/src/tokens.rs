//! Tokens, of which a store keeps only hashes.

use std::collections::HashSet;

use jiff::Timestamp;
use seqmark_core::{Code, Name, Pattern, Result, refuse};
use serde::{Deserialize, Serialize};
use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::store::TOKENS;
use crate::{Attempt, Limits, Records, Role, Token, TokenChange, Transaction, World, differences};

const STORE_TOKENS_MAX: usize = 10_000;
const TOKEN_PATTERNS_MAX: usize = 100;
const EARLIER_SECRETS_MAX: usize = 8;
/// The setting that has the last tokens to be revoked.
pub(crate) const REVOKED: &str = "revoked";

/// Their hashes, in hexadecimal, oldest first. Whoever remembers one of them must not bring it back.
pub(crate) type Revoked = Vec<String>;

/// What a secret is looked up by.
pub type TokenHash = [u8; 32];

/// Hashes a secret. Secrets are 192 random bits, so a slow hash would add nothing. It is hashed
/// twice because MySQL's `caching_sha2_password` checks that form, and takes the first as a login.
pub fn hash_token(secret: &[u8]) -> TokenHash {
    Sha256::digest(Sha256::digest(secret)).into()
}

/// A token, with what is needed to check its secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredToken {
    /// Its name and what it allows.
    pub token: Token,
    /// See [`hash_token`].
    #[serde(with = "hex")]
    pub hash: TokenHash,
    /// SHA-1 twice, which MySQL's `mysql_native_password` checks.
    #[serde(with = "hex")]
    pub mysql_hash: [u8; 20],
    /// What holds it back.
    #[serde(default, skip_serializing_if = "Limits::is_empty")]
    pub limits: Limits,
    /// In format 3: a stamp from between the commit that last changed it and the one before.
    #[serde(default, skip_serializing_if = "crate::roll::is_default")]
    pub(crate) changed: i64,
    /// The secrets that it had before it was rotated.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    earlier: Vec<Earlier>,
}

/// A secret that goes on working for a while.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Earlier {
    #[serde(with = "hex")]
    hash: TokenHash,
    #[serde(with = "hex")]
    mysql_hash: [u8; 20],
    until: Timestamp,
}

impl StoredToken {
    /// A token with this secret.
    pub fn new(token: Token, secret: &str) -> StoredToken {
        StoredToken {
            token,
            hash: hash_token(secret.as_bytes()),
            mysql_hash: Sha1::digest(Sha1::digest(secret)).into(),
            limits: Limits::default(),
            changed: 0,
            earlier: Vec::new(),
        }
    }

    /// This token as each of its earlier secrets opens it. It expires when the overlap ends.
    pub fn earlier_forms(&self) -> impl Iterator<Item = StoredToken> {
        self.earlier.iter().map(|&Earlier { hash, mysql_hash, until }| {
            let limits = Limits {
                expires_at: Some(self.limits.expires_at.map_or(until, |at| at.min(until))),
                ..self.limits
            };
            StoredToken { hash, mysql_hash, limits, earlier: Vec::new(), ..self.clone() }
        })
    }

    /// Whether a MySQL client that was sent `nonce` has answered with this token's secret: 20 bytes
    /// for `mysql_native_password`, or 32 for `caching_sha2_password`.
    pub fn is_answered_by(&self, nonce: &[u8], answer: &[u8]) -> bool {
        let unmasked = |mask: &[u8]| answer.iter().zip(mask).map(|(a, b)| a ^ b).collect::<Vec<u8>>();
        match answer.len() {
            20 => {
                Sha1::digest(unmasked(&Sha1::digest([nonce, &self.mysql_hash].concat())))[..]
                    == self.mysql_hash
            }
            32 => Sha256::digest(unmasked(&Sha256::digest([&self.hash, nonce].concat())))[..] == self.hash,
            _ => false,
        }
    }

    /// Before format 3, only the second in which it was made is known. Stamps come from the clock.
    pub(crate) fn may_have_changed_since(&self, stamp: i64) -> bool {
        let made = self.token.created_at.map_or(0, |at| at.as_microsecond() + 999_999);
        if self.changed == 0 { made >= stamp } else { self.changed >= stamp }
    }

    /// Its name, with letter case taken out.
    pub fn key(&self) -> String {
        Name::fold(&self.token.name)
    }

    /// Whether it is an admin's, and will go on working.
    pub fn is_lasting_admin(&self) -> bool {
        self.token.role == Role::Admin && !self.limits.suspended && self.limits.expires_at.is_none()
    }
}

fn check(token: &Token) -> Result<()> {
    let name = Name::parse(&token.name)?;
    let problem = match (token.role, token.patterns.len()) {
        _ if token.name.contains(':') => "cannot have a colon in its name".into(),
        (Role::Issuer, 0) => {
            "is an issuer, and needs a pattern of the names that it may use, such as \"*\"".into()
        }
        (Role::Issuer, count) if count > TOKEN_PATTERNS_MAX => {
            format!("cannot have more than {TOKEN_PATTERNS_MAX} patterns")
        }
        (Role::Admin | Role::Viewer, 1..) => "reaches every name; only an issuer has patterns".into(),
        _ => return token.patterns.iter().try_for_each(|pattern| Pattern::parse(pattern).map(drop)),
    };
    Err(Code::Invalid.error(format!("the token {name} {problem}")))
}

impl<R: Records, W: World> Transaction<'_, R, W> {
    /// Every token, with its hashes.
    pub fn tokens(&mut self) -> Attempt<Vec<StoredToken>> {
        self.setting(TOKENS)
    }

    pub(crate) fn set_tokens(&mut self, tokens: &[StoredToken]) -> Attempt<()> {
        // Written again, so that a witness which has these tokens has the revocations that came before.
        let revoked: Revoked = self.setting_or_default(REVOKED)?;
        if !revoked.is_empty() {
            self.set_setting(REVOKED, &revoked)?;
        }
        self.set_setting(TOKENS, &tokens)
    }

    fn stamp_of_change(&self) -> i64 {
        if self.head.has_roll() { self.head.stamp.saturating_add(1) } else { 0 }
    }

    pub(crate) fn audit_token(&mut self, action: &str, old: Option<&StoredToken>, new: Option<&StoredToken>) {
        let [before, after] = [old, new].map(|token| token.map(differences::of_token).unwrap_or_default());
        self.audit(&self.store.actor.clone(), action, None, &before, &after);
    }

    /// Adds a token with this secret.
    pub fn add_token(&mut self, token: &Token, secret: &str) -> Attempt<()> {
        check(token)?;
        let created_at = Timestamp::from_second(self.now.as_second()).ok();
        let new = StoredToken::new(Token { created_at, ..token.clone() }, secret);
        let new = StoredToken { changed: self.stamp_of_change(), ..new };
        let mut tokens = self.tokens()?;
        let Err(place) = tokens.binary_search_by_key(&new.key(), StoredToken::key) else {
            refuse!(AlreadyExists, "the token \"{}\" exists already", token.name);
        };
        if tokens.len() >= STORE_TOKENS_MAX {
            refuse!(Invalid, "the store is at its limit of {STORE_TOKENS_MAX} tokens; revoke some");
        }
        self.audit_token("create-token", None, Some(&new));
        tokens.insert(place, new);
        self.set_tokens(&tokens)
    }

    /// Changes a token's patterns or limits. Its secret stays.
    pub fn alter_token(&mut self, name: &Name, change: &TokenChange) -> Attempt<StoredToken> {
        let mut tokens = self.tokens()?;
        let place = place_of(name, &tokens)?;
        let mut token = tokens[place].clone();
        token.limits = token.limits.with(change)?;
        change.patterns.iter().for_each(|patterns| token.token.patterns.clone_from(patterns));
        check(&token.token)?;
        let old = std::mem::replace(&mut tokens[place], token.clone());
        if old != token {
            tokens[place].changed = self.stamp_of_change();
            self.audit_token("alter-token", Some(&old), Some(&token));
            self.set_tokens(&tokens)?;
        }
        Ok(token)
    }

    /// Gives a token a new secret. Those that it has go on working until a time, unless they were to stop sooner.
    pub fn rotate_token(&mut self, name: &Name, secret: &str, until: Timestamp) -> Attempt<Token> {
        if !self.head.has_roll() {
            refuse!(
                Invalid,
                "a server of an earlier release would refuse the old secret at once; run `seqmark upgrade` first"
            );
        }
        let mut tokens = self.tokens()?;
        let place = place_of(name, &tokens)?;
        let old = tokens[place].clone();
        let mut earlier = old.earlier.clone();
        earlier.push(Earlier { hash: old.hash, mysql_hash: old.mysql_hash, until });
        earlier.iter_mut().for_each(|each| each.until = each.until.min(until));
        earlier.retain(|each| each.until > self.now);
        if earlier.len() > EARLIER_SECRETS_MAX {
            refuse!(
                Invalid,
                "the token {name} has {EARLIER_SECRETS_MAX} old secrets that still work; rotate it with no overlap, or later"
            );
        }
        let new = StoredToken::new(old.token.clone(), secret);
        tokens[place] = StoredToken { limits: old.limits, changed: self.stamp_of_change(), earlier, ..new };
        let told =
            vec![(old.token.name.clone().into(), format!("a new secret; the old one works until {until}"))];
        self.audit(&self.store.actor.clone(), "rotate-token", None, &Vec::new(), &told);
        self.set_tokens(&tokens)?;
        // So that no witness or backup brings the old form back.
        self.revoke_all(&[hex::encode(old.hash)]).map(|_| old.token)
    }

    /// Removes a token.
    pub fn revoke_token(&mut self, name: &Name) -> Attempt<()> {
        let tokens = self.tokens()?;
        let hash = tokens[place_of(name, &tokens)?].hash;
        self.revoke_all(&[hex::encode(hash)]).map(drop)
    }

    /// Removes the tokens that have some hashes, and says how many there were.
    pub(crate) fn revoke_all(&mut self, hashes: &[String]) -> Attempt<u64> {
        let mut revoked: Revoked = self.setting_or_default(REVOKED)?;
        let known: HashSet<_> = revoked.iter().cloned().collect();
        revoked.extend(hashes.iter().filter(|hash| !known.contains(*hash)).cloned());
        if revoked.len() > known.len() {
            self.set_setting(REVOKED, &&revoked[revoked.len().saturating_sub(STORE_TOKENS_MAX)..])?;
        }
        if hashes.is_empty() {
            return Ok(0);
        }
        let hashes: HashSet<_> = hashes.iter().collect();
        let (gone, kept): (Vec<_>, Vec<_>) =
            self.tokens()?.into_iter().partition(|token| hashes.contains(&hex::encode(token.hash)));
        gone.iter().for_each(|token| self.audit_token("revoke-token", Some(token), None));
        if !gone.is_empty() {
            self.set_tokens(&kept)?;
        }
        Ok(gone.len() as u64)
    }

    /// Adds those of some tokens that the store lacks, or has an earlier form of, and says how many those are. One that
    /// has been revoked stays so, and where two have one name the store's own is kept.
    pub(crate) fn take_later_tokens<'t>(
        &mut self,
        theirs: impl IntoIterator<Item = &'t StoredToken>,
    ) -> Attempt<u64> {
        let (mut theirs, mut count) = (theirs.into_iter().peekable(), 0);
        if theirs.peek().is_none() {
            return Ok(0);
        }
        let (mut tokens, revoked): (_, HashSet<String>) = (self.tokens()?, self.setting_or_default(REVOKED)?);
        for token in theirs.filter(|token| !revoked.contains(&hex::encode(token.hash))) {
            let old = match tokens.binary_search_by_key(&token.key(), StoredToken::key) {
                Err(place) => {
                    tokens.insert(place, token.clone());
                    None
                }
                Ok(place) if tokens[place].hash == token.hash && tokens[place].changed < token.changed => {
                    Some(std::mem::replace(&mut tokens[place], token.clone()))
                }
                Ok(_) => continue,
            };
            self.audit_token("restore-token", old.as_ref(), Some(token));
            count += 1;
        }
        if count > 0 {
            self.set_tokens(&tokens)?;
        }
        Ok(count)
    }
}

pub(crate) fn place_of(name: &Name, tokens: &[StoredToken]) -> Result<usize> {
    let place = tokens.iter().position(|token| token.key() == name.key());
    place.ok_or_else(|| no_token(name))
}

pub(crate) fn no_token(name: &Name) -> seqmark_core::Error {
    Code::NotFound.error(format!("there is no token {name}"))
}
