//! An HTTP component. `/orders` answers with the next ID of `orders`, and `/receipts/ORDER` with that order's number.
#![allow(missing_docs, reason = "generated bindings")]

use seqmark::hosting::numbers;
use seqmark::ids::sequence;
use wasip2::http::types::{Fields, IncomingRequest, OutgoingBody, OutgoingResponse, ResponseOutparam};

wit_bindgen::generate!({ path: "../../../wit", world: "seqmark:plugin/imports", generate_all });

struct Shop;

impl wasip2::exports::http::incoming_handler::Guest for Shop {
    fn handle(request: IncomingRequest, out: ResponseOutparam) {
        let path = request.path_with_query().unwrap_or_default();
        let drawn = match path.strip_prefix("/receipts/") {
            Some(order) => numbers::next_number("receipts", Some(order)),
            None => sequence::next_value("orders").map(|id| id.to_string()),
        };
        let response = OutgoingResponse::new(Fields::new());
        response.set_status_code(if drawn.is_ok() { 200 } else { 503 }).expect("a status");
        let body = response.body().expect("a new response");
        ResponseOutparam::set(out, Ok(response));
        let text = drawn.unwrap_or_else(|error| error.to_string()) + "\n";
        if body.write().is_ok_and(|stream| stream.blocking_write_and_flush(text.as_bytes()).is_ok()) {
            let _ = OutgoingBody::finish(body, None);
        }
    }
}

wasip2::http::proxy::export!(Shop);
