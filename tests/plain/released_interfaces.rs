//! A program written against a release keeps working: the WIT, the routes and the flags.

use std::fs;
use std::path::Path;

use seqmark_tests::in_repository;
use seqmark_tests::released::{each, flags, has_format_3, is_later};
use serde_json::{Value, json};

/// A folder's WIT as one text.
fn wit(folder: &Path) -> String {
    let files = fs::read_dir(folder).unwrap().map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
    let files: String = files.filter(|text| text.contains("package seqmark:ids@")).collect();
    let is_package = |line: &&str| line.starts_with("package ");
    let is_kept = |line: &&str| !is_package(line) && !line.trim_start().starts_with("@since");
    files
        .lines()
        .find(is_package)
        .into_iter()
        .chain(files.lines().filter(is_kept))
        .collect::<Vec<_>>()
        .join("\n")
}

/// The worlds in which a program that is written against `old` could not link with `new`.
fn broken_worlds(old: &str, new: &str) -> Vec<&'static str> {
    let mut resolve = wit_parser::Resolve::default();
    // Two packages cannot have the same version.
    let texts = [old.replacen(';', "-released;", 1), new.into()];
    let [old, new] = texts.map(|text| resolve.push_str("ids.wit", &text).unwrap());
    let major = |package| resolve.packages[package].name.version.as_ref().unwrap().major;
    let is_broken = |world: &&str| {
        let [was, is] = [old, new].map(|package| resolve.packages[package].worlds.get(*world).copied());
        // A plugin is a component of its world, which the new host must run. The other worlds are
        // those of our components, which an old host must run.
        let (component, host) = if *world == "consumer" { (was, is) } else { (is, was) };
        let check =
            |(component, host)| wit_component::semver_check(resolve.clone(), component, host).is_err();
        major(old) != major(new) || component.zip(host).is_none_or(check)
    };
    ["allocator", "standalone", "consumer"].into_iter().filter(is_broken).collect()
}

/// Each type, function, import and export of the package `seqmark:hosting`, with its place.
fn hosting_items(folder: &Path) -> Vec<String> {
    let text = fs::read_to_string(folder.join("hosting.wit")).unwrap();
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with("//") && !line.starts_with('@'));
    let (mut items, mut place, mut item) = (Vec::new(), "", String::new());
    for line in lines.filter(|line| !line.starts_with("package ")) {
        if line.starts_with("interface ") || line.starts_with("world ") {
            place = line;
            continue;
        }
        item += line;
        if item.ends_with([';', '}']) {
            items.push(format!("{place} {}", std::mem::take(&mut item)));
        }
    }
    items
}

#[test]
fn the_hosting_package_has_all_that_was_released() {
    let now = hosting_items(&in_repository("wit"));
    assert!(now.iter().any(|item| item.starts_with("interface holder { record taken {values: list<s64>,")));
    for folder in each("wit").iter().filter(|folder| is_later(folder)) {
        let gone: Vec<_> = hosting_items(folder).into_iter().filter(|item| !now.contains(item)).collect();
        // Two imports are no longer called. The changelog has the upgrade step.
        let withdrawn = ["read-note: func() -> string;", "write-note: func(note: string);"];
        let withdrawn = withdrawn.iter().filter(|_| !has_format_3(folder));
        assert_eq!(gone, Vec::from_iter(withdrawn.map(|item| format!("interface sql {{ {item}"))));
    }
}

#[test]
fn the_packages_have_the_version_of_the_crates() {
    for (file, before) in
        [("host/js/package.json", "\"version\": "), ("host/python/pyproject.toml", "version = ")]
    {
        let wanted = format!("{before}\"{}\"", env!("CARGO_PKG_VERSION"));
        assert!(fs::read_to_string(in_repository(file)).unwrap().contains(&wanted), "{file}");
    }
}

#[test]
fn the_wit_breaks_no_released_host_or_plugin() {
    for folder in each("wit") {
        assert_eq!(broken_worlds(&wit(&folder), &wit(&in_repository("wit"))), [""; 0]);
    }
}

#[test]
fn the_wit_guard_tells_a_break_from_an_addition() {
    let now = wit(&in_repository("wit"));
    for (old, new, broken) in [
        ("drop-block: func", "peek: func(); drop-block: func", ""),
        ("drop-block: func", "forget: func", "allocator standalone consumer"),
        ("other(string),", "other(string), new(string),", "allocator standalone consumer"),
        ("now-ms: func", "log: func(); now-ms: func", "allocator"),
        ("allow-reuse: option<bool>,", "allow-reuse: option<bool>, more: option<bool>,", "standalone"),
        ("ids@1", "ids@2", "allocator standalone consumer"),
    ] {
        assert_eq!(broken_worlds(&now, &now.replacen(old, new, 1)).join(" "), broken, "{new}");
    }
}

/// Where a part of an OpenAPI document no longer says all that it did, or asks for more. No schema
/// may gain a required member, and only a request's may lose one.
fn first_break(old: &Value, new: &Value, place: &str) -> Option<String> {
    const PROSE: [&str; 6] = ["openapi", "info", "summary", "description", "tags", "example"];
    // A file to upload was always needed, whether or not that was said.
    let is_required =
        |value: &Value| value["required"] == true || value["content"]["application/octet-stream"].is_object();
    let is_kept = match (old, new) {
        // Nothing was promised of such a reply.
        (Value::Object(members), _) if members.is_empty() && place.contains("/responses/") => true,
        (Value::Array(_), Value::Null) if place.contains("/requestBody/") && place.ends_with("/required") => {
            true
        }
        (Value::Object(members), Value::Object(_)) => {
            let required = |value: &Value| match &value["required"] {
                Value::Array(names) => names.len(),
                _ => usize::from(is_required(value)),
            };
            let demands = |value: &Value| {
                let parameters = value["parameters"].as_array().into_iter().flatten();
                parameters.chain([&value["requestBody"]]).filter(|each| is_required(each)).count()
            };
            if required(new) > required(old) || demands(new) > demands(old) {
                return Some(format!("{place} requires more"));
            }
            let mut members = members
                .iter()
                .filter(|(name, _)| place.ends_with("/properties") || !PROSE.contains(&name.as_str()));
            return members.find_map(|(name, old)| first_break(old, &new[name], &format!("{place}/{name}")));
        }
        (Value::Array(old), Value::Array(new)) => {
            old.iter().all(|old| new.iter().any(|new| first_break(old, new, place).is_none()))
        }
        _ => old == new,
    };
    (!is_kept).then(|| format!("{place} was {old}"))
}

/// A released client refuses a reply with a member that its closed schema does not have.
fn first_grown_reply(old: &Value, new: &Value) -> Option<String> {
    let operations =
        old["paths"].as_object()?.values().flat_map(Value::as_object).flat_map(|path| path.values());
    let mut parts: Vec<_> = operations.map(|operation| &operation["responses"]).collect();
    while let Some(part) = parts.pop() {
        for name in
            part.to_string().split("#/components/schemas/").skip(1).filter_map(|rest| rest.split('"').next())
        {
            let [was, is] = [old, new].map(|document| &document["components"]["schemas"][name]);
            // Only a rule that has other settings shows them, and a client that would erase them must refuse it.
            let is_counted = |member: &&String| (name, member.as_str()) != ("Rule", "settings");
            let members = |schema: &Value| {
                schema["properties"].as_object().map(|all| all.keys().filter(is_counted).count())
            };
            if was["additionalProperties"] == false && members(is) > members(was) {
                return Some(format!("{name} has a new member"));
            }
            parts.push(was);
        }
    }
    None
}

/// No caller sends a schema's name, so only what it says is compared.
fn with_schemas_in_place(part: &Value, document: &Value) -> Value {
    let inner = |part| with_schemas_in_place(part, document);
    match part {
        Value::Object(_) if let Some(place) = part["$ref"].as_str() => {
            inner(document.pointer(&place[1..]).unwrap())
        }
        Value::Object(members) => {
            members.iter().map(|(name, member)| (name.clone(), inner(member))).collect()
        }
        Value::Array(items) => items.iter().map(inner).collect(),
        _ => part.clone(),
    }
}

fn breach(old: &Value, new: &Value) -> Option<String> {
    let paths = |document: &Value| with_schemas_in_place(&document["paths"], document);
    first_break(&paths(old), &paths(new), "/paths").or_else(|| first_grown_reply(old, new))
}

fn openapi() -> Value {
    serde_json::from_str(&seqmark_server::openapi()).unwrap()
}

#[test]
fn the_routes_break_no_released_caller() {
    for file in each("openapi.json") {
        assert_eq!(breach(&serde_json::from_slice(&fs::read(file).unwrap()).unwrap(), &openapi()), None);
    }
}

#[test]
fn the_openapi_guard_tells_a_break_from_an_addition() {
    let (list, settings) = ("/paths/~1v1~1sequences/get", "/components/schemas/Settings");
    for (place, member, value, breaks) in [
        ("/paths", "/v1/more", json!({}), false),
        (list, "summary", json!("Other words"), false),
        (&format!("{settings}/properties"), "colour", json!({"type": "string"}), false),
        ("/components/schemas/Token/properties", "colour", json!({"type": "string"}), true),
        ("/paths", "/v1/sequences", Value::Null, true),
        (list, "requestBody", json!({"required": true}), true),
        (&format!("{list}/parameters/0"), "required", json!(true), true),
        (&format!("{list}/parameters/2/schema"), "enum", json!(["name"]), true),
        (settings, "required", json!(["name", "start"]), true),
        (&format!("{settings}/properties"), "description", json!({"type": "integer"}), true),
        ("/components/schemas/Sequence", "required", json!([]), true),
        ("/components/schemas/Sequence", "required", Value::Null, true),
        ("/components/schemas/VoidRequest", "required", Value::Null, false),
    ] {
        let mut changed = openapi();
        changed.pointer_mut(place).unwrap()[member] = value;
        assert_eq!(breach(&openapi(), &changed).is_some(), breaks, "{place}/{member}");
    }
}

#[test]
fn every_released_command_and_flag_is_still_there() {
    let now = flags("");
    assert!(now.contains(&"token create --role".into()));
    // 1.0.0 has these too, though its list lacks them.
    for flag in ["counter", "holds", "table", "schema", "column", "key-column", "key", "no-counter"] {
        assert!(
            ["create", "alter"].iter().all(|command| now.contains(&format!("{command} --{flag}"))),
            "{flag}"
        );
    }
    for released in each("flags.txt").iter().map(|file| fs::read_to_string(file).unwrap()) {
        assert_eq!(released.lines().find(|flag| !now.iter().any(|each| each == flag)), None);
    }
}
