//! The app's own work for a frame: its layout and its triangles, but not the GPU's drawing.

use std::time::{Duration, Instant};

use egui::{Context, Event, Key, Modifiers, MouseWheelUnit, RawInput, Rect, TouchPhase, pos2, vec2};
use seqmark_admin::{App, Surroundings};
use seqmark_records::KeyedCall;
use seqmark_tests::{ADMIN_TOKEN, Sandbox, name};

use crate::measure::on_disk;
use crate::report::Goal::AtMost;
use crate::report::figure;

const FRAMES: usize = 600;
const FRAME_INTERVAL: Duration = Duration::from_millis(16);

/// It is the first row of the table, and has a million entries.
fn fill_ledger(home: &Sandbox) {
    home.run("create invoices --ledger --format INV-{n:7}").ok();
    let store = home.database();
    for page in 0..1_000 {
        let keys: Vec<_> = (0..1_000).map(|place| format!("order-{page}-{place}")).collect();
        let calls: Vec<_> = keys.iter().map(|key| KeyedCall { key, date: None, actor: "shop" }).collect();
        store.issue_all(&name("invoices"), &calls).unwrap();
    }
}

pub fn scrolling() {
    let home = on_disk();
    home.fill(100_000);
    fill_ledger(&home);
    let server = home.serve("");
    let ctx = Context::default();
    ctx.enable_accesskit();
    let own = Surroundings::new(home.path(""));
    let mut app = App::new(
        &ctx,
        Surroundings {
            url: Some(server.url.clone()),
            token: Some(ADMIN_TOKEN.into()),
            use_keyring: false,
            ..own
        },
    );
    let mut frame = |scroll: f32, key: Option<(Modifiers, Key)>| {
        let wheel = Event::MouseWheel {
            unit: MouseWheelUnit::Point,
            delta: vec2(0.0, -scroll),
            modifiers: Default::default(),
            phase: TouchPhase::Move,
            source: egui::MouseWheelSource::Trackpad,
        };
        let screen_rect = Some(Rect::from_min_max(pos2(0.0, 0.0), pos2(1920.0, 1080.0)));
        let press = |(modifiers, key)| Event::Key {
            key,
            physical_key: None,
            pressed: true,
            repeat: false,
            modifiers,
        };
        let events =
            [Event::PointerMoved(pos2(900.0, 500.0)), wheel].into_iter().chain(key.map(press)).collect();
        let input = RawInput { screen_rect, events, ..RawInput::default() };
        let began = Instant::now();
        let mut output = ctx.run_ui(input, |ui| {
            app.logic(ui.ctx());
            app.ui(ui);
        });
        std::hint::black_box(ctx.tessellate(output.shapes, output.pixels_per_point));
        let took = began.elapsed();
        output.textures_delta.clear();
        let nodes = output.platform_output.accesskit_update.into_iter().flat_map(|update| update.nodes);
        let texts: Vec<_> =
            nodes.filter_map(|(_, node)| Some(node.label().or(node.value())?.to_owned())).collect();
        std::thread::sleep(FRAME_INTERVAL.saturating_sub(took));
        (took.as_secs_f64() * 1e3, texts)
    };
    // Presses some keys, waits for a text, and then scrolls until it has seen another.
    let mut measure = |what: &str, keys: &[(Modifiers, Key)], [ready, reached]: [&str; 2]| {
        for key in keys {
            (0..60).for_each(|place| drop(frame(0.0, (place == 30).then_some(*key))));
        }
        let (began, has) =
            (Instant::now(), |texts: &[String], part: &str| texts.iter().any(|text| text.contains(part)));
        while !has(&frame(0.0, None).1, ready) {
            assert!(began.elapsed() < Duration::from_mins(2), "{ready:?} never showed");
        }
        let (waited, mut has_scrolled) = (began.elapsed(), false);
        let mut times = Vec::from_iter((0..FRAMES).map(|_| {
            let (took, texts) = frame(200.0, None);
            has_scrolled |= has(&texts, reached);
            took
        }));
        assert!(has_scrolled, "it did not get to {reached:?}");
        times.sort_by(f64::total_cmp);
        figure(&format!("a frame {what}, p99, ms"), times[FRAMES * 99 / 100], AtMost(8.0));
        println!(
            "  p50, ms: {:.2}; until all was shown, s: {:.1}",
            times[FRAMES / 2],
            waited.as_secs_f64() + 0.5
        );
    };
    let [overview, table, ledger, recovery] =
        [Key::Num1, Key::Num2, Key::L, Key::Num7].map(|key| (Modifiers::COMMAND, key));
    measure("of the overview of 100,000 sequences", &[overview], ["Traffic", "Servers"]);
    measure("while scrolling 100,000 sequences", &[table], ["s0; ", "s120"]);
    let to_the_ledger = [(Modifiers::NONE, Key::Home), ledger];
    measure("while scrolling a ledger of a million", &to_the_ledger, ["1,000,000 issued", "INV-0001000"]);
    server.call("POST /v1/sequences/s0/reserve", r#"{"need": 1, "seen": {"generation": 0, "tidemark": 9}}"#);
    measure("of the recovery of 100,000 sequences", &[recovery], ["Each sequence", "Next after"]);
}
