//! A plugin that draws IDs and numbers from its host. It needs the WIT, and nothing else of Seqmark's.
#![allow(missing_docs, reason = "generated bindings")]

use seqmark::hosting::numbers;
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

    fn receipt(name: String, order: Option<String>) -> Result<String, String> {
        numbers::next_number(&name, order.as_deref()).map_err(|error| error.to_string())
    }
}

export!(Shop);
