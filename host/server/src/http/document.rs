//! Generates `openapi.json` from the routes. The command serves the file, and so need not compile this.

use seqmark_api::Problem;
use utoipa::PartialSchema;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, Info, OpenApi, OpenApiBuilder, Ref, ResponseBuilder};
use utoipa_axum::router::OpenApiRouter;

use super::reply::PROBLEM_JSON;
use super::routes::described;

/// What [`openapi`](crate::openapi) must return, generated from the code.
#[doc(hidden)]
pub fn generate_openapi() -> String {
    let mut info = Info::new("Seqmark", env!("CARGO_PKG_VERSION"));
    info.description = Some("Unique 64-bit IDs. Values that can pass 2^53 are strings in replies.".into());
    let base =
        OpenApiBuilder::new().info(info).security(Some([SecurityRequirement::new("token", [""; 0])])).build();
    let mut document =
        described().into_iter().fold(OpenApiRouter::with_openapi(base), OpenApiRouter::routes).into_openapi();
    let scheme = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", scheme);
    seqmark_api::document_extras(document.components.get_or_insert_default());
    document_refusals(&mut document);
    document.to_pretty_json().expect("the document has only strings for keys")
}

/// Says once, for every operation, what a failure looks like.
fn document_refusals(document: &mut OpenApi) {
    document.components.get_or_insert_default().schemas.insert("Problem".into(), Problem::schema());
    let content = Content::new(Some(Ref::from_schema_name("Problem")));
    let refusal = ResponseBuilder::new()
        .description("A refusal, with a `code`.")
        .content(PROBLEM_JSON, content)
        .build();
    for path in document.paths.paths.values_mut() {
        for operation in [&mut path.get, &mut path.post, &mut path.put, &mut path.patch, &mut path.delete]
            .into_iter()
            .flatten()
        {
            operation.responses.responses.insert("default".into(), refusal.clone().into());
        }
    }
}
