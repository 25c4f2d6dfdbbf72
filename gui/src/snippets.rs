//! The lines with which a program draws from a sequence. Each reads its token from `SEQMARK_TOKEN`.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use seqmark_core::Sequence;

const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'_').remove(b'-');
const KEY: &str = "order-1042";

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Host {
    #[default]
    Curl,
    Command,
    Python,
    JavaScript,
    Java,
    Go,
    Rust,
    Wasmtime,
}

pub const HOSTS: [(Host, &str); 8] = [
    (Host::Curl, "curl"),
    (Host::Command, "Command"),
    (Host::Python, "Python"),
    (Host::JavaScript, "JavaScript"),
    (Host::Java, "Java"),
    (Host::Go, "Go"),
    (Host::Rust, "Rust"),
    (Host::Wasmtime, "wasmtime"),
];

/// Text as one word of a shell's. Only a NUL cannot be one, and no name or URL has that.
fn word(text: &str) -> String {
    shlex::try_quote(text).unwrap_or_default().into()
}

/// Text as a string of Python, JavaScript, Java or Go, which all read JSON's.
fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// `urls` are the servers', with commas.
pub fn snippet(host: Host, urls: &str, sequence: &Sequence) -> String {
    let (kind, spelled) = (sequence.kind(), sequence.name.as_str());
    let by_kind = |[id, number, keyed]: [String; 3]| match kind.format() {
        _ if kind.has_ledger() => keyed,
        Some(_) => number,
        None => id,
    };
    let (at, name, key) = (string(urls), string(spelled), string(KEY));
    let flag = if kind.has_ledger() { format!(" --key {KEY}") } else { String::new() };
    let next = format!("next{flag}{} {}", if spelled.starts_with('-') { " --" } else { "" }, word(spelled));
    match host {
        Host::Curl => {
            let first = urls.split(',').next().unwrap_or_default().trim().trim_end_matches('/');
            let route = |end| {
                word(&format!("{first}/v1/sequences/{}/{end}", utf8_percent_encode(spelled, IN_A_PATH)))
            };
            let call = by_kind([
                format!("-X POST {}", route("next")),
                format!("-X POST {}", route("number")),
                format!("-d '{{\"key\": {key}}}' {}", route("number")),
            ]);
            format!(
                "curl -sS --fail-with-body -H \"Authorization: Bearer $SEQMARK_TOKEN\" \\\n  -H 'Accept: text/plain' \\\n  {call}"
            )
        }
        Host::Command => format!("seqmark --store {} {next}", word(urls)),
        Host::Wasmtime => format!(
            "wasmtime run -S http --env SEQMARK_URL={} \\\n  --env SEQMARK_TOKEN seqmark-http.wasm {next}",
            word(urls)
        ),
        Host::Python => {
            let call = by_kind([
                format!("next({name})"),
                format!("next_number({name})"),
                format!("next_number({name}, key={key})"),
            ]);
            format!("import seqmark\n\nwith seqmark.open({at}) as ids:\n    print(ids.{call})")
        }
        Host::JavaScript => {
            let call = by_kind([
                format!("next({name})"),
                format!("nextNumber({name})"),
                format!("nextNumber({name}, {{ key: {key} }})"),
            ]);
            format!(
                "import {{ open, server }} from \"seqmark\";\n\n\
                 const ids = await open(server({at}, process.env.SEQMARK_TOKEN));\n\
                 console.log(String(await ids.{call}));\nawait ids.close();"
            )
        }
        Host::Java => {
            let call = by_kind([
                format!("next({name})"),
                format!("nextNumber({name})"),
                format!("issue({name}, {key}).number()"),
            ]);
            format!("try (var ids = seqmark.Seqmark.open({at})) {{\n  System.out.println(ids.{call});\n}}")
        }
        Host::Go => {
            let call = by_kind([
                format!("Next(ctx, {name})"),
                format!("NextNumber(ctx, {name})"),
                format!("Issue(ctx, {name}, seqmark.Document{{Key: {key}}})"),
            ]);
            let (check, field) =
                ("if err != nil {\n\treturn err\n}", if kind.has_ledger() { ".Number" } else { "" });
            format!(
                "ids, err := seqmark.Open(ctx, {at})\n{check}\ndefer ids.Close()\n\
                 drawn, err := ids.{call}\n{check}\nfmt.Println(drawn{field})"
            )
        }
        Host::Rust => {
            let call = by_kind([
                "client.next_value(&name)?".into(),
                "client.next_number(&name)?.text".into(),
                format!("seqmark_client::Admin::issue(&client, &name, {key}, None)?.number.text"),
            ]);
            format!(
                "let settings = seqmark_client::Settings::from_environment();\n\
                 let client = seqmark_client::connect({urls:?}, &settings)?;\n\
                 let name = seqmark_client::Name::parse({spelled:?})?;\nprintln!(\"{{}}\", {call});"
            )
        }
    }
}
