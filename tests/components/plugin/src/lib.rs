//! A plugin that draws IDs from its host. It needs the WIT, and nothing else of Seqmark's.
#![allow(missing_docs, reason = "generated bindings")]

use seqmark::ids::sequence;

wit_bindgen::generate!({ path: ["../../../wit", "wit"], world: "example:shop/plugin", generate_all });

struct Shop;

impl Guest for Shop {
    fn place_order(name: String, item: String) -> Result<String, String> {
        let before = sequence::current_value(&name);
        let id = sequence::next_value(&name).map_err(|error| error.to_string())?;
        Ok(match before {
            Some(before) => format!("order {id}: {item}, after order {before}"),
            None => format!("order {id}: {item}"),
        })
    }
}

export!(Shop);
