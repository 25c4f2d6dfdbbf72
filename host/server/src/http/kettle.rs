//! Carte's sequence service, as Pentaho Data Integration calls it.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode;
use seqmark_api::{Role, Token};
use seqmark_core::{Admin, Ask, Block, Code, Count, Name};

use super::authorization::credentials;
use super::extract::{Shared, Who};
use super::reply::Refusal;
use crate::access::{Caller, Visitor};
use crate::carte::Carte;
use seqmark_records::Draw;

/// What Carte gives when no `increment` is asked for.
const INCREMENT_DEFAULT: u64 = 10_000;
const ADOPTION_WAIT_MAX: Duration = Duration::from_secs(8);

/// Takes the name of Carte's web application off the front of one of its routes.
pub(super) fn strip_web_app(carte: &Carte, uri: &mut Uri) {
    let inner =
        || uri.path_and_query()?.as_str().strip_prefix('/')?.strip_prefix(carte.web_app_name.as_deref()?);
    if let Some(inner) = inner().filter(|inner| serves(inner)).and_then(|inner| inner.parse().ok()) {
        *uri = inner;
    }
}

fn caller(carte: &Carte, user: &[u8], password: &[u8]) -> Option<Caller> {
    let user = str::from_utf8(user)
        .ok()
        .filter(|user| carte.admit.as_ref().is_some_and(|admit| admit(user, password)))?;
    Caller::new(Token::new(&format!("kettle:{user}"), Role::Issuer, &["*"])).ok()
}

pub(super) fn routes() -> Router<Arc<crate::state::State>> {
    let routes = [
        ("/kettle/nextSequence", get(next_sequence).post(next_sequence)),
        ("/kettle/status", get(status).post(status)),
    ];
    routes.into_iter().fold(Router::new(), |router, (path, route)| {
        router.route(path, route.clone()).route(&format!("{path}/"), route)
    })
}

pub(super) fn serves(path: &str) -> bool {
    path.starts_with("/kettle/")
}

/// HTTP Basic, with one of Carte's logins, or any user name and a token as the password.
pub(super) async fn identify(
    state: &Arc<crate::state::State>,
    headers: &HeaderMap,
) -> Result<Arc<Caller>, Response> {
    let login = credentials(headers, "Basic")
        .and_then(|encoded| BASE64_STANDARD.decode(encoded).ok())
        .unwrap_or_default();
    if let Some(colon) = login.iter().position(|byte| *byte == b':') {
        let (user, password) = (&login[..colon], &login[colon + 1..]);
        if let Some(caller) = caller(&state.carte, user, password) {
            return Ok(Arc::new(caller));
        }
        if let Some(caller) = state.authenticate(password).await {
            return Ok(caller);
        }
    }
    // Some clients send their password only after this challenge.
    let refusal = Refusal::from(
        Code::Denied.error("the user or password is wrong; a token works as any user's password"),
    )
    .status(StatusCode::UNAUTHORIZED);
    let reply = if login.is_empty() { reply_to(&refusal) } else { refuse(&refusal) };
    Err(([(WWW_AUTHENTICATE, "Basic realm=\"Kettle\"")], reply).into_response())
}

fn xml(status: StatusCode, root: &str) -> Response {
    // A cache that kept the reply to this GET would repeat IDs.
    let headers = [(CONTENT_TYPE, "text/xml; charset=UTF-8"), (CACHE_CONTROL, "no-store")];
    (status, headers, format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{root}\n")).into_response()
}

/// Kettle's step shows little of a reply, so the cause is logged too.
pub(super) fn refuse(refusal: &Refusal) -> Response {
    tracing::warn!(status = refusal.status_code().as_u16(), cause = ?refusal.problem.detail, "a request of Kettle's was refused");
    (refusal.cause(), reply_to(refusal)).into_response()
}

fn reply_to(refusal: &Refusal) -> Response {
    let response = xml(
        refusal.status_code(),
        &format!("<seq><error>{}</error></seq>", quick_xml::escape::escape(&refusal.problem.detail)),
    );
    (refusal.retry_header(), response).into_response()
}

async fn status() -> Response {
    xml(StatusCode::OK, "<serverstatus><statusdesc>Online</statusdesc></serverstatus>")
}

pub(super) async fn next_sequence(State(state): Shared, Who(caller): Who, request: Request) -> Response {
    match draw(&state, &caller, request).await {
        Ok(block) => xml(
            StatusCode::OK,
            &format!("<seq><value>{}</value><increment>{}</increment></seq>", block.first(), block.count()),
        ),
        Err(refusal) => refuse(&refusal),
    }
}

async fn draw(
    state: &Arc<crate::state::State>,
    caller: &Visitor,
    request: Request,
) -> Result<Block, Refusal> {
    let (head, body) = request.into_parts();
    if head.method == Method::HEAD {
        return Err(Refusal::with_status(StatusCode::METHOD_NOT_ALLOWED, "HEAD would only waste IDs"));
    }
    let form =
        [head.uri.query().unwrap_or_default().as_bytes(), &super::body::bytes(body).await?].join(&b'&');
    // The form's parser would turn bad bytes into U+FFFD, and so into another sequence's name.
    percent_decode(&form).decode_utf8().map_err(|_| Refusal::malformed("the parameters are not UTF-8"))?;
    let parameter =
        |wanted: &str| form_urlencoded::parse(&form).find(|(name, _)| name == wanted).map(|(_, value)| value);
    let name = Name::parse(
        &parameter("name").ok_or_else(|| Refusal::malformed("the parameter `name` is missing"))?,
    )?;
    let increment = parameter("increment")
        .filter(|text| !text.is_empty())
        .map_or(Count::new(INCREMENT_DEFAULT), |text| Count::parse(&text));
    let count = increment.map_err(|error| Refusal::malformed(&format!("increment: {error}")))?;
    caller.may_draw(&name)?;
    if state.carte.adopt.is_some() && state.issuer.progress(&name).total == 0 {
        adopt(state, &name).await?;
    }
    // The client counts up by 1 through all that it asked for, whatever the reply says.
    Ok(state.issuer.draw(caller, &name, Draw::from(Ask::Exactly(count)).consecutive()).await?.block)
}

/// Unknown names take turns, so that a flood of them cannot use up the threads that admins need.
async fn adopt(state: &Arc<crate::state::State>, name: &Name) -> seqmark_core::Result<()> {
    let (sought, name) = (name.clone(), name.clone());
    if state.blocking(move |state| state.database.describe(&sought)).await.is_ok() {
        return Ok(());
    }
    let busy = |_| Code::Unavailable.error("Carte's table is being read for other new names; try again");
    let _turn = tokio::time::timeout(ADOPTION_WAIT_MAX, state.adopting.lock()).await.map_err(busy)?;
    state.blocking(move |state| state.carte.adopt.as_ref().map_or(Ok(()), |adopt| adopt(&name))).await
}
