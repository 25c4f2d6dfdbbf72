//! A plugin that draws numbers from its host.
#![allow(missing_docs, reason = "generated bindings")]

wit_bindgen::generate!({
    path: "../../../wit",
    inline: "package example:till;
        world till {
            include seqmark:hosting/number-consumer@1.1.0;
            export receipt: func(sequence: string, order: option<string>) -> result<string, string>;
        }",
    world: "example:till/till",
    generate_all,
});

struct Till;

impl Guest for Till {
    fn receipt(name: String, order: Option<String>) -> Result<String, String> {
        seqmark::hosting::numbers::next_number(&name, order.as_deref()).map_err(|error| error.to_string())
    }
}

export!(Till);
