//! Who is calling, and what they may do.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use jiff::Timestamp;
use parking_lot::{Mutex, RwLock};
use seqmark_api::routes::Needs;
use seqmark_api::{Limits, Role, Token};
use seqmark_core::{Code, Error, Name, Pattern, Result, refuse};
use seqmark_drivers::{Database, StoredToken, TokenHash, hash_token};
use seqmark_records::Allowance;

/// What the audit trail calls the token that the server was started with. No stored one can be
/// called this, as those have no colon.
const GIVEN_TOKEN_NAME: &str = "env:admin";
/// What that token's user can also be called in a MySQL login.
const GIVEN_TOKEN_USER: &str = "admin";

/// Someone whose token is good.
pub(crate) struct Caller {
    pub token: Token,
    pub actor: Arc<str>,
    pub limits: Limits,
    pub uses: Arc<Uses>,
    patterns: Vec<Pattern>,
    /// Its secret is from before a rotation.
    is_earlier: bool,
}

/// What a token has done here. It outlives changes to the token.
#[derive(Default)]
pub(crate) struct Uses {
    /// Since the last report.
    pub was_seen: AtomicBool,
    pub allowance: Mutex<Allowance>,
}

/// A caller, and where its connection is from.
#[derive(Clone)]
pub(crate) struct Visitor {
    pub caller: Arc<Caller>,
    pub address: IpAddr,
}

impl std::ops::Deref for Visitor {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.caller
    }
}

impl Caller {
    pub fn new(token: Token) -> Result<Caller> {
        let patterns = token.patterns.iter().map(|pattern| Pattern::parse(pattern)).collect::<Result<_>>()?;
        Ok(Caller {
            actor: token.name.as_str().into(),
            patterns,
            token,
            limits: Limits::default(),
            uses: Arc::default(),
            is_earlier: false,
        })
    }

    /// What every request must pass, at every door.
    #[inline]
    pub fn admit(&self) -> Result<()> {
        if !self.uses.was_seen.load(Relaxed) {
            self.uses.was_seen.store(true, Relaxed);
        }
        match self.limits.expires_at {
            _ if self.limits.suspended => {
                Err(self.denied("is suspended; try again once an admin has resumed it"))
            }
            Some(at) if self.is_earlier && at <= Timestamp::now() => {
                Err(self.denied(&format!("has a new secret, and this one stopped working at {at}")))
            }
            Some(at) if at <= Timestamp::now() => {
                Err(self.denied(&format!("expired at {at}; try again once an admin has extended it")))
            }
            _ => Ok(()),
        }
    }

    pub fn sees(&self, name: &Name) -> bool {
        self.token.role != Role::Issuer || self.patterns.iter().any(|pattern| pattern.matches(name))
    }

    /// Decided without the store, so that a refusal says nothing about what exists.
    pub fn may_read(&self, name: &Name) -> Result<()> {
        if self.sees(name) { Ok(()) } else { Err(self.denied(&format!("may not use {name}"))) }
    }

    pub fn may_draw(&self, name: &Name) -> Result<()> {
        self.has(Needs::Issuer).and_then(|()| self.may_read(name))
    }

    /// Refuses unless its role is enough.
    pub fn has(&self, needs: Needs) -> Result<()> {
        match (needs, self.token.role) {
            (Needs::Issuer, Role::Viewer) => Err(self.denied("is a viewer, and may not draw IDs")),
            (Needs::Viewer, Role::Issuer) => {
                Err(self.denied("is an issuer, and this needs a viewer or an admin"))
            }
            (Needs::Admin, Role::Issuer | Role::Viewer) => {
                Err(self.denied("is not an admin, and this needs one"))
            }
            _ => Ok(()),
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
            refuse!(Invalid, "the admin token is empty");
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
        let tokens = database.store().tokens()?;
        if loaded.as_ref() != Some(&tokens) {
            let (mut callers, mut all) = (HashMap::new(), Vec::new());
            for token in tokens.iter().chain(&self.given) {
                let forms: Vec<_> = [token.clone()].into_iter().chain(token.earlier_forms()).collect();
                let uses = forms
                    .iter()
                    .find_map(|form| self.with_hash(&form.hash))
                    .map(|old| old.uses.clone())
                    .unwrap_or_default();
                for form in &forms {
                    let (limits, is_earlier) = (form.limits, form.hash != token.hash);
                    let caller =
                        Caller { limits, is_earlier, uses: uses.clone(), ..Caller::new(form.token.clone())? };
                    callers.insert(form.hash, Arc::new(caller));
                }
                all.extend(forms);
            }
            *self.callers.write() = callers;
            let named = all.into_iter().map(|token| (token.key(), token));
            *self.logins.write() =
                named.chain(self.given.clone().map(|given| (GIVEN_TOKEN_USER.into(), given))).collect();
            *loaded = Some(tokens);
        }
        Ok(())
    }

    pub fn callers(&self) -> Vec<Arc<Caller>> {
        self.callers.read().values().filter(|caller| !caller.is_earlier).cloned().collect()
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
