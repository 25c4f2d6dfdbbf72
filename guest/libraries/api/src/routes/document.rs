//! Generates `openapi.json` from the table of routes. The command serves the file, and so need not compile this.

use utoipa::openapi::path::{HttpMethod, OperationBuilder, Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::request_body::RequestBodyBuilder;
use utoipa::openapi::schema::{KnownFormat, ObjectBuilder, OneOfBuilder, SchemaFormat, Type};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Components, Content, Info, OpenApi, OpenApiBuilder, Ref, Required, ResponseBuilder};
use utoipa::{IntoParams, PartialSchema, ToSchema};

use super::{BackupFile, Document, Metrics, Needs, Nothing, Optional, OrText, Route, Text};
use crate::Problem;

const JSON: &str = "application/json";

/// The document.
pub fn generate_openapi() -> String {
    let mut info = Info::new("Seqmark", env!("CARGO_PKG_VERSION"));
    info.description = Some("Unique 64-bit IDs. Values that can pass 2^53 are strings in replies.".into());
    let security = [SecurityRequirement::new("token", [""; 0])];
    let mut document = OpenApiBuilder::new().info(info).security(Some(security)).build();
    super::table::describe_all(&mut document);
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    crate::settings::add_sparse_members(components);
    document.to_pretty_json().expect("the document has only strings for keys")
}

/// A body or a reply.
pub(super) trait Payload {
    const IS_REQUIRED: bool = true;

    /// Its media types. The schemas that those name go in `components`.
    fn contents(components: &mut Components) -> Vec<(&'static str, Content)>;
}

fn reference<T: ToSchema>(components: &mut Components) -> Ref {
    let mut schemas = vec![(T::name().into(), T::schema())];
    T::schemas(&mut schemas);
    components.schemas.extend(schemas);
    Ref::from_schema_name(T::name())
}

fn text(media_type: &'static str) -> Vec<(&'static str, Content)> {
    vec![(media_type, Content::new(Some(String::schema())))]
}

impl<T: ToSchema> Payload for T {
    fn contents(components: &mut Components) -> Vec<(&'static str, Content)> {
        vec![(JSON, Content::new(Some(reference::<T>(components))))]
    }
}

impl<T: ToSchema> Payload for Optional<T> {
    const IS_REQUIRED: bool = false;

    fn contents(components: &mut Components) -> Vec<(&'static str, Content)> {
        let null = ObjectBuilder::new().schema_type(Type::Null);
        vec![(JSON, Content::new(Some(OneOfBuilder::new().item(reference::<T>(components)).item(null))))]
    }
}

impl<T: ToSchema> Payload for OrText<T> {
    fn contents(components: &mut Components) -> Vec<(&'static str, Content)> {
        [T::contents(components), text("text/plain")].concat()
    }
}

impl Payload for BackupFile {
    fn contents(components: &mut Components) -> Vec<(&'static str, Content)> {
        let (media_type, format) =
            ("application/octet-stream", SchemaFormat::KnownFormat(KnownFormat::Binary));
        let about = "A backup, which is to be kept as it is. It begins with `{\"seqmark_backup\":`, and has a checksum.";
        let schema = ObjectBuilder::new().schema_type(Type::String).format(Some(format));
        components.schemas.insert(
            "BackupFile".into(),
            schema.content_media_type(media_type).description(Some(about)).into(),
        );
        vec![(media_type, Content::new(Some(Ref::from_schema_name("BackupFile"))))]
    }
}

macro_rules! without_a_schema {
    ($($payload:ty => $contents:expr),+) => {$(
        impl Payload for $payload {
            fn contents(_: &mut Components) -> Vec<(&'static str, Content)> {
                $contents
            }
        }
    )+};
}

without_a_schema! {
    Nothing => Vec::new(),
    Text => text("text/plain"),
    Metrics => text("application/openmetrics-text"),
    Document => vec![(JSON, Content::default())]
}

impl IntoParams for Nothing {
    fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
        Vec::new()
    }
}

#[expect(private_bounds, reason = "the method is private too")]
impl<Q: IntoParams, B: Payload, R: Payload> Route<Q, B, R> {
    /// The first sentence of `about` is its summary.
    pub(super) fn describe(&self, document: &mut OpenApi, id: &str, tag: &str, about: &str) {
        let (endpoint, components) = (self.endpoint, document.components.get_or_insert_default());
        let (summary, more) = about.trim().split_once('.').expect("a sentence");
        let mut operation =
            OperationBuilder::new().tag(tag).operation_id(Some(id.to_lowercase())).summary(Some(summary));
        operation = operation.description(Some(more.trim()).filter(|more| !more.is_empty()));
        if endpoint.needs == Needs::NoToken {
            operation = operation.security(SecurityRequirement::default());
        }
        if endpoint.path.contains("{name}") {
            let name = ParameterBuilder::new().name("name").parameter_in(ParameterIn::Path);
            operation = operation.parameter(name.required(Required::True).schema(Some(String::schema())));
        }
        for parameter in Q::into_params(|| Some(ParameterIn::Query)) {
            operation = operation.parameter(parameter);
        }
        for (media_type, content) in B::contents(components) {
            let body = RequestBodyBuilder::new().content(media_type, content);
            operation =
                operation.request_body(Some(body.required(B::IS_REQUIRED.then_some(Required::True)).build()));
        }
        let mut success = ResponseBuilder::new().description("Success.");
        for (media_type, content) in R::contents(components) {
            success = success.content(media_type, content);
        }
        let problem = Content::new(Some(reference::<Problem>(components)));
        let refusal = ResponseBuilder::new()
            .description("A refusal, with a `code`.")
            .content("application/problem+json", problem);
        operation = operation.response(endpoint.status.to_string(), success).response("default", refusal);
        let method = match endpoint.method {
            "GET" => HttpMethod::Get,
            "PUT" => HttpMethod::Put,
            "PATCH" => HttpMethod::Patch,
            "DELETE" => HttpMethod::Delete,
            _ => HttpMethod::Post,
        };
        document.paths.add_path_operation(endpoint.path, vec![method], operation);
    }
}
