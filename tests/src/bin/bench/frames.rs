//! The app's own work for a frame: its layout and its triangles, but not the GPU's drawing.

use std::time::{Duration, Instant};

use egui::{Context, Event, Key, Modifiers, MouseWheelUnit, RawInput, Rect, TouchPhase, pos2, vec2};
use seqmark_admin::{App, Surroundings};
use seqmark_tests::ADMIN_TOKEN;

use crate::measure::on_disk;
use crate::report::Goal::AtMost;
use crate::report::figure;

const FRAMES: usize = 600;
const FRAME_INTERVAL: Duration = Duration::from_millis(16);

pub fn scrolling() {
    let home = on_disk();
    home.fill(100_000);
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
    let mut furthest = String::new();
    let mut frame = |scroll: f32, key: Option<Key>| {
        let wheel = Event::MouseWheel {
            unit: MouseWheelUnit::Point,
            delta: vec2(0.0, -scroll),
            modifiers: Default::default(),
            phase: TouchPhase::Move,
            source: egui::MouseWheelSource::Trackpad,
        };
        let screen_rect = Some(Rect::from_min_max(pos2(0.0, 0.0), pos2(1920.0, 1080.0)));
        let press = |key| Event::Key {
            key,
            physical_key: None,
            pressed: true,
            repeat: false,
            modifiers: Modifiers::COMMAND,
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
        let rows = nodes.filter_map(|(_, node)| Some(node.label()?.split_once("; Start")?.0.to_owned()));
        furthest = rows.chain([furthest.clone()]).max().unwrap_or_default();
        std::thread::sleep(FRAME_INTERVAL.saturating_sub(took));
        took.as_secs_f64() * 1e3
    };
    let [overview, table] = [Key::Num1, Key::Num2].map(|page| {
        (0..120).for_each(|place| _ = frame(0.0, (place == 60).then_some(page)));
        let mut times: Vec<_> = (0..FRAMES).map(|_| frame(200.0, None)).collect();
        times.sort_by(f64::total_cmp);
        times
    });
    assert!(furthest.as_str() > "s12", "the table did not scroll: it got to {furthest:?}");
    for (what, times) in [("of the overview of", overview), ("while scrolling", table)] {
        figure(&format!("a frame {what} 100,000 sequences, p99, ms"), times[FRAMES * 99 / 100], AtMost(8.0));
        println!("  p50, ms: {:.2}", times[FRAMES / 2]);
    }
}
