//! The password in a database's URL, which a store keeps apart so that no reply has it.

/// A URL without its password, and the password as it stood there.
pub(crate) fn split(url: &str) -> (String, Option<String>) {
    let parts = url.split_once("://").and_then(|(scheme, rest)| {
        let (login, host) = rest.rsplit_once('@')?;
        let (user, password) = login.split_once(':')?;
        Some((format!("{scheme}://{user}@{host}"), Some(password.into())))
    });
    parts.unwrap_or((url.into(), None))
}

pub(crate) fn join(url: &str, password: Option<&String>) -> String {
    match (password, url.rsplit_once('@')) {
        (Some(password), Some((user, host))) => format!("{user}:{password}@{host}"),
        _ => url.into(),
    }
}
