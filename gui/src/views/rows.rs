//! The table's columns, and painting a row.

use egui::{Align2, Id, Rect, Role, Sense, Stroke, Ui, WidgetInfo, pos2, vec2};
use seqmark_api::{ColumnProblem, Sort};
use seqmark_core::Sequence;

use crate::design::theme::{self, LARGE, MEDIUM, palette, tint};
use crate::design::widgets::{Tone, focus_ring, paint_meter};
use crate::design::{format, names};
use crate::link::{Filter, Rows};

pub const ROW_HEIGHT: f32 = 32.0;
/// The room for each row's checkbox, before its first column.
pub const PICK_WIDTH: f32 = 26.0;
const NAME_WIDTH_MIN: f32 = 150.0;
const FROM_FILE: &str = "from file";
const DIGITS_SIZE: f32 = 12.5;

const HEADINGS: [(Sort, &str); 7] = [
    (Sort::Name, "Name"),
    (Sort::Tidemark, "Current value"),
    (Sort::Start, "Start"),
    (Sort::BlockSize, "Block size"),
    (Sort::Rate, "Rate"),
    (Sort::Used, "Used"),
    (Sort::Warning, "Warning"),
];

/// The columns that fit, with their widths.
pub struct Columns(Vec<(Sort, &'static str, f32)>);

fn text_of(column: Sort, sequence: &Sequence) -> String {
    match column {
        Sort::Name => sequence.name.as_str().into(),
        Sort::Tidemark => format::id(sequence.tidemark),
        Sort::Start => format::grouped(sequence.definition.start),
        Sort::BlockSize => format::block_size(sequence.definition.block_size),
        Sort::Rate => format::rate(sequence),
        Sort::Used => format::percent(sequence.used()),
        Sort::Warning => String::new(),
    }
}

/// The worst that there is to say of a row.
fn trouble(sequence: &Sequence, rows: &Rows) -> Option<(Tone, String)> {
    let column = rows.column_problems.get(sequence.name.as_str()).map(|problem| {
        let (tone, text) = super::columns::state(Some(*problem));
        let lead = if *problem == ColumnProblem::Mismatch { "Ledger" } else { "Column" };
        (tone, format!("{lead} {}", text.to_lowercase()))
    });
    let paused = sequence.definition.paused.then(|| (Tone::Warn, "Paused".into()));
    let warning = format::warning(sequence).map(|text| (Tone::of(sequence.warning()), text));
    [paused, column, warning].into_iter().flatten().min_by_key(|(tone, _)| *tone != Tone::Bad)
}

/// A row, for a screen reader.
pub fn spoken(sequence: &Sequence, rows: &Rows) -> String {
    let cells = HEADINGS[1..].iter().map(|(column, heading)| (*heading, text_of(*column, sequence)));
    let cells = cells
        .chain(trouble(sequence, rows).map(|(_, text)| ("Warning", text)))
        .filter(|(_, text)| !text.is_empty() && text != format::NONE)
        .map(|(heading, text)| format!("; {heading} {text}"));
    let mark = sequence.definition.defined_by.as_ref().map(|_| format!("; {FROM_FILE}"));
    sequence.name.as_str().to_owned() + &cells.chain(mark).collect::<String>()
}

impl Columns {
    /// An ID is never cut short. In a narrow window, the lesser columns go instead.
    pub fn fit(ui: &Ui, rows: &Rows) -> Columns {
        let digit = ui.fonts_mut(|fonts| fonts.glyph_width(&theme::digits(DIGITS_SIZE), '0'));
        let longest =
            |column| rows.sequences.iter().map(|sequence| text_of(column, sequence).len()).max().unwrap_or(0);
        let width = |column| match column {
            Sort::Name => 0.0,
            Sort::Tidemark => (longest(column) as f32 * digit + LARGE).max(112.0),
            Sort::Start | Sort::BlockSize => (longest(column) as f32 * digit + LARGE).max(88.0),
            Sort::Rate => 84.0,
            Sort::Used if ui.available_width() < 760.0 => 64.0,
            Sort::Used => 128.0,
            Sort::Warning => 140.0,
        };
        let mut columns: Vec<_> =
            HEADINGS.into_iter().map(|(column, heading)| (column, heading, width(column))).collect();
        let spare = |columns: &[(Sort, &str, f32)]| {
            ui.available_width() - PICK_WIDTH - columns.iter().map(|column| column.2).sum::<f32>()
        };
        for lesser in [Sort::Start, Sort::BlockSize, Sort::Rate, Sort::Used, Sort::Tidemark] {
            if spare(&columns) < NAME_WIDTH_MIN {
                columns.retain(|column| column.0 != lesser);
            }
        }
        columns[0].2 = spare(&columns);
        Columns(columns)
    }

    fn cells(&self, row: Rect) -> impl Iterator<Item = (Sort, &'static str, Rect)> {
        self.0.iter().scan(row.left() + PICK_WIDTH, move |left, (column, heading, width)| {
            *left += width;
            Some((
                *column,
                *heading,
                Rect::from_x_y_ranges(*left - width..=*left, row.y_range()).shrink2(vec2(MEDIUM, 0.0)),
            ))
        })
    }

    pub fn header(&self, ui: &mut Ui, filter: &mut Filter) {
        let (row, _) = ui.allocate_exact_size(vec2(ui.available_width(), ROW_HEIGHT), Sense::hover());
        let colours = palette(ui);
        for (column, heading, cell) in self.cells(row) {
            let response = ui.interact(
                cell.expand2(vec2(MEDIUM, -2.0)),
                Id::unique(("heading", heading)),
                Sense::click(),
            );
            response.widget_info(|| {
                WidgetInfo::labeled(Role::Button, true, format!("Sort by {}", heading.to_lowercase()))
            });
            if response.clicked() {
                // Of rates, shares and warnings, the largest are the ones to look at.
                filter.descending = if filter.sort == column {
                    !filter.descending
                } else {
                    matches!(column, Sort::Rate | Sort::Used | Sort::Warning)
                };
                filter.sort = column;
            }
            let is_sorted = filter.sort == column;
            let arrow = [(!is_sorted, ""), (filter.descending, " ↓")]
                .into_iter()
                .find(|(applies, _)| *applies)
                .map_or(" ↑", |(_, arrow)| arrow);
            let (anchor, at) = match column {
                Sort::Name | Sort::Warning => (Align2::LEFT_CENTER, cell.left_center()),
                _ => (Align2::RIGHT_CENTER, cell.right_center()),
            };
            let colour = if is_sorted || response.hovered() { colours.text } else { colours.weak };
            ui.painter().text(at, anchor, format!("{heading}{arrow}"), theme::strong(12.0), colour);
            focus_ring(ui, &response);
        }
        ui.painter().hline(row.x_range(), row.bottom() - 0.5, Stroke::new(1.0, colours.border));
    }

    /// Paints a row, or its outline if it has not arrived. Says whether its name had to be shortened.
    pub fn paint(&self, ui: &Ui, row: Rect, sequence: Option<&Sequence>, rows: &Rows) -> bool {
        let mut is_shortened = false;
        let (colours, painter) = (palette(ui), ui.painter());
        painter.hline(
            row.x_range(),
            row.bottom() - 0.5,
            Stroke::new(1.0, colours.border.gamma_multiply(0.45)),
        );
        for (column, _, cell) in self.cells(row) {
            let Some(sequence) = sequence else {
                painter.rect_filled(cell.shrink2(vec2(0.0, 12.0)), 4, colours.side);
                continue;
            };
            let (text, tone) = (text_of(column, sequence), Tone::of(sequence.warning()));
            match column {
                Sort::Name => {
                    let mark = sequence.definition.defined_by.as_ref().map(|_| {
                        painter.text(
                            cell.right_center(),
                            Align2::RIGHT_CENTER,
                            FROM_FILE,
                            theme::caption(),
                            colours.weak,
                        )
                    });
                    let width = mark.map_or(cell.right(), |mark| mark.left() - MEDIUM) - cell.left();
                    let short = names::shortened(ui, &text, &theme::body(), width);
                    is_shortened = short.is_some();
                    painter.text(
                        cell.left_center(),
                        Align2::LEFT_CENTER,
                        short.unwrap_or(text),
                        theme::body(),
                        colours.text,
                    );
                }
                Sort::Warning => {
                    let Some((tone, text)) = trouble(sequence, rows) else { continue };
                    let galley = painter.layout_no_wrap(text, theme::caption(), tone.colour(ui));
                    let pill = Rect::from_min_size(
                        pos2(cell.left(), cell.center().y - 10.0),
                        vec2(galley.size().x + LARGE, 20.0),
                    );
                    painter.rect_filled(pill, 10, tint(tone.colour(ui)));
                    painter.galley(pill.center() - galley.size() / 2.0, galley, colours.text);
                }
                _ => {
                    if column == Sort::Used && cell.width() > 100.0 {
                        paint_meter(
                            ui,
                            Rect::from_min_size(cell.left_center() + vec2(MEDIUM, -2.5), vec2(56.0, 5.0)),
                            sequence.used(),
                            tone,
                        );
                    }
                    let colour = if column == Sort::Tidemark { colours.text } else { colours.weak };
                    painter.text(
                        cell.right_center(),
                        Align2::RIGHT_CENTER,
                        text,
                        theme::digits(DIGITS_SIZE),
                        colour,
                    );
                }
            }
        }
        is_shortened
    }
}

/// A row's checkbox. It is no stop for Tab, since Space on the row does the same.
pub fn pick_box(ui: &Ui, row: Rect, name: &str, is_picked: bool) -> bool {
    let (area, colours) = (row.with_max_x(row.left() + PICK_WIDTH + MEDIUM), palette(ui));
    let response = ui.interact(area, Id::unique(("pick", name)), Sense::CLICK);
    response.widget_info(|| WidgetInfo::selected(Role::CheckBox, true, is_picked, format!("Select {name}")));
    let square = Rect::from_center_size(area.center() - vec2(1.0, 0.0), vec2(14.0, 14.0));
    if is_picked {
        ui.painter().rect_filled(square, 3, colours.accent);
        let tick = [vec2(-3.5, 0.0), vec2(-1.0, 2.8), vec2(3.6, -2.8)].map(|offset| square.center() + offset);
        ui.painter().line(tick.into(), Stroke::new(1.8, colours.on_strong));
    } else {
        let edge = if response.hovered() { colours.text } else { colours.weak.gamma_multiply(0.8) };
        ui.painter().rect_stroke(square, 3, Stroke::new(1.0, edge), egui::StrokeKind::Inside);
    }
    response.clicked()
}
