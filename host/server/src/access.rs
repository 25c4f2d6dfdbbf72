//! Who is calling, and what they may do.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use seqmark_api::{Role, Token};
use seqmark_core::{Code, Error, Name, Pattern, Result};
use seqmark_store::{Database, StoredToken, TokenHash, hash_token};

/// What the audit trail calls the token that the server was started with. No stored one can be
/// called this, as those have no colon.
const GIVEN_TOKEN_NAME: &str = "env:admin";
/// What that token's user can also be called in a MySQL login.
const GIVEN_TOKEN_USER: &str = "admin";

/// Someone whose token is good.
pub(crate) struct Caller {
    pub token: Token,
    pub actor: Arc<str>,
    patterns: Vec<Pattern>,
}

impl Caller {
    pub fn new(token: Token) -> Result<Caller> {
        let patterns = token.patterns.iter().map(|pattern| Pattern::parse(pattern)).collect::<Result<_>>()?;
        Ok(Caller { actor: token.name.as_str().into(), patterns, token })
    }

    pub fn sees(&self, name: &Name) -> bool {
        self.token.role != Role::Issuer || self.patterns.iter().any(|pattern| pattern.matches(name))
    }

    /// Decided without the store, so that a refusal says nothing about what exists.
    pub fn may_read(&self, name: &Name) -> Result<()> {
        if self.sees(name) { Ok(()) } else { Err(self.denied(&format!("may not use {name}"))) }
    }

    pub fn may_draw(&self, name: &Name) -> Result<()> {
        if self.token.role == Role::Viewer {
            Err(self.denied("is a viewer, and may not draw IDs"))
        } else {
            self.may_read(name)
        }
    }

    pub fn may_view_all(&self) -> Result<()> {
        if self.token.role == Role::Issuer {
            Err(self.denied("is an issuer, and this needs a viewer or an admin"))
        } else {
            Ok(())
        }
    }

    pub fn may_administer(&self) -> Result<()> {
        if self.token.role == Role::Admin {
            Ok(())
        } else {
            Err(self.denied("is not an admin, and this needs one"))
        }
    }

    fn denied(&self, why: &str) -> Error {
        Code::Denied.error(format!("the token \"{}\" {why}", self.actor))
    }
}

/// The tokens, kept in memory so that a draw does not need the store.
pub(crate) struct Access {
    given: Option<StoredToken>,
    /// What `callers` was made from. Held through a reload, so that an older one cannot land later.
    loaded: Mutex<Option<Vec<StoredToken>>>,
    callers: RwLock<HashMap<TokenHash, Arc<Caller>>>,
    /// By the folded names under which MySQL clients log in.
    logins: RwLock<Vec<(String, StoredToken)>>,
}

impl Access {
    pub fn new(database: &Database, admin_token: Option<&str>) -> Result<Access> {
        if admin_token.is_some_and(|secret| secret.trim().is_empty()) {
            return Err(Code::Invalid.error("the admin token is empty"));
        }
        let given = admin_token
            .map(|secret| StoredToken::new(Token::new(GIVEN_TOKEN_NAME, Role::Admin, &[]), secret.trim()));
        let access =
            Access { given, loaded: Mutex::default(), callers: RwLock::default(), logins: RwLock::default() };
        access.reload(database)?;
        Ok(access)
    }

    pub fn reload(&self, database: &Database) -> Result<()> {
        let mut loaded = self.loaded.lock();
        let tokens = database.stored_tokens()?;
        if loaded.as_ref() != Some(&tokens) {
            let entry =
                |stored: &StoredToken| Ok((stored.hash, Arc::new(Caller::new(stored.token.clone())?)));
            *self.callers.write() = tokens.iter().chain(&self.given).map(entry).collect::<Result<_>>()?;
            let named = tokens
                .iter()
                .chain(&self.given)
                .map(|stored| (Name::fold(&stored.token.name), stored.clone()));
            *self.logins.write() =
                named.chain(self.given.clone().map(|given| (GIVEN_TOKEN_USER.into(), given))).collect();
            *loaded = Some(tokens);
        }
        Ok(())
    }

    pub fn has_given_admin(&self) -> bool {
        self.given.is_some()
    }

    pub fn known(&self, secret: &[u8]) -> Option<Arc<Caller>> {
        self.with_hash(&hash_token(secret))
    }

    pub fn with_hash(&self, hash: &TokenHash) -> Option<Arc<Caller>> {
        self.callers.read().get(hash).cloned()
    }

    /// The token of this name that `is_proven`.
    pub fn login(&self, user: &str, is_proven: impl Fn(&StoredToken) -> bool) -> Option<TokenHash> {
        let key = Name::fold(user);
        self.logins
            .read()
            .iter()
            .find(|(name, stored)| *name == key && is_proven(stored))
            .map(|(_, stored)| stored.hash)
    }
}
