//! Counts over time.

use egui::Ui;
use egui_plot::{Bar, BarChart, GridMark, Plot};
use jiff::Timestamp;
use seqmark_api::Bucket;

use crate::design::format::rough;
use crate::design::theme::palette;
use crate::design::widgets::note;

const HEIGHT: f32 = 130.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Period {
    Hour,
    Hours3,
    Day,
    Days14,
}

impl Period {
    pub fn is_by_minute(self) -> bool {
        matches!(self, Period::Hour | Period::Hours3)
    }

    pub const ALL: [(Period, &str); 4] = [
        (Period::Hour, "1 hour"),
        (Period::Hours3, "3 hours"),
        (Period::Day, "24 hours"),
        (Period::Days14, "14 days"),
    ];

    /// The seconds in a bar, the bars in all, the bars between labels, and the bars in a label's unit.
    fn shape(self) -> (f64, f64, f64, (f64, &'static str)) {
        match self {
            Period::Hour => (60.0, 60.0, 10.0, (1.0, "min")),
            Period::Hours3 => (60.0, 180.0, 30.0, (1.0, "min")),
            Period::Day => (3_600.0, 24.0, 4.0, (1.0, "h")),
            Period::Days14 => (3_600.0, 336.0, 48.0, (24.0, "d")),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Measure {
    /// IDs a second.
    Rate,
    /// Refused draws in each bar's time.
    Refusals,
}

/// The buckets are minutes or hours, as the period's bars are.
pub fn ui(ui: &mut Ui, measure: Measure, buckets: &[Bucket], period: Period) {
    let (colour, subject, each, if_empty) = match measure {
        Measure::Rate => (palette(ui).accent, "the rate", "IDs a second", "No IDs were drawn in this time."),
        Measure::Refusals => (palette(ui).bad, "the refusals", "draws", "No draw was refused in this time."),
    };
    let (width, count, labelled_every, (per_unit, unit)) = period.shape();
    let labelled_every = labelled_every * if ui.available_width() < 420.0 { 3.0 } else { 1.0 };
    let (now, colours) = (Timestamp::now().as_second() as f64, palette(ui));
    let bar = |bucket: &Bucket| {
        let began = bucket.at.as_second() as f64;
        // The newest bar covers only the time that has passed.
        let seconds = if measure == Measure::Rate { (now - began).clamp(width / 6.0, width) } else { 1.0 };
        let rate = bucket.count as f64 / seconds;
        Bar::new((began / width).floor() - (now / width).floor(), rate)
            .width(0.78)
            .fill(colour)
            .stroke(egui::Stroke::NONE)
    };
    let bars: Vec<_> =
        buckets.iter().map(bar).filter(|bar| bar.argument > -count && bar.value > 0.0).collect();
    let Some(peak) = bars.iter().map(|bar| bar.value).reduce(f64::max) else {
        ui.allocate_ui(egui::vec2(ui.available_width(), HEIGHT / 3.0), |ui| {
            ui.centered_and_justified(|ui| note(ui, if_empty))
        });
        return;
    };
    let marks = move |_| {
        (0..8)
            .filter(|mark| f64::from(*mark) * labelled_every < count)
            .map(|mark| GridMark { value: -f64::from(mark) * labelled_every, step_size: labelled_every })
            .collect()
    };
    // A round height under the peak, so that the scale always has a figure besides 0.
    let decade = 10_f64.powf(peak.log10().floor());
    let step_size = [5.0, 2.0].map(|n| n * decade).into_iter().find(|step| *step <= peak).unwrap_or(decade);
    let heights = move |_| [0.0, step_size].map(|value| GridMark { value, step_size }).to_vec();
    let chart = BarChart::new("Rate", bars)
        .element_formatter(Box::new(move |bar, _| format!("{} {each}", rough(bar.value))));
    let plot = Plot::new((subject, unit, labelled_every.to_bits()))
        .height(HEIGHT)
        .sense(egui::Sense::hover())
        .allow_zoom(false)
        .allow_drag(false)
        .allow_scroll(false)
        .allow_boxed_zoom(false)
        .allow_axis_zoom_drag(false)
        .show_crosshair(false)
        .show_background(false)
        .show_grid([false, true])
        .grid_color(colours.border)
        .grid_spacing(24.0..=60.0)
        .y_axis_min_width(36.0)
        .x_grid_spacer(marks)
        .y_grid_spacer(heights)
        .x_axis_formatter(move |mark, _| {
            if mark.value == 0.0 { "now".into() } else { format!("{} {unit} ago", -mark.value / per_unit) }
        })
        .y_axis_formatter(|mark, _| {
            if mark.value < 1.0 && mark.value > 0.0 {
                format!("{:.4}", mark.value).trim_end_matches('0').to_owned()
            } else {
                rough(mark.value)
            }
        });
    ui.style_mut().text_styles.insert(egui::TextStyle::Body, crate::design::theme::caption());
    ui.visuals_mut().override_text_color = Some(colours.weak);
    let shown = plot.show(ui, |plot| {
        plot.set_plot_bounds(egui_plot::PlotBounds::from_min_max(
            [0.4 - count, 0.0],
            [count / 60.0 + 0.4, peak * 1.1],
        ));
        plot.bar_chart(chart);
    });
    shown.response.accessible_name(format!("Plot of {subject}, whose peak is {} {each}", rough(peak)));
}
