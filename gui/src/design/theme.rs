//! Colours, type and spacing.

use std::sync::Arc;

use egui::epaint::text::{FontTweak, VariationCoords};
use egui::{
    Color32, Context, FontData, FontDefinitions, FontFamily, FontId, Shadow, Stroke, Style, TextStyle, Theme,
    Ui, vec2,
};

/// Every gap is one of these.
pub const SMALL: f32 = 4.0;
pub const MEDIUM: f32 = 8.0;
pub const LARGE: f32 = 16.0;
pub const RADIUS: u8 = 6;
pub const CONTROL_HEIGHT: f32 = 28.0;
/// That of data which may no longer be true.
pub const STALE_OPACITY: f32 = 0.55;

pub struct Palette {
    pub page: Color32,
    pub side: Color32,
    pub card: Color32,
    pub control: Color32,
    pub hover: Color32,
    pub border: Color32,
    pub text: Color32,
    pub weak: Color32,
    pub accent: Color32,
    pub good: Color32,
    pub warn: Color32,
    pub bad: Color32,
    /// Text on `accent` or `bad`.
    pub on_strong: Color32,
}

const fn hex(rgb: u32) -> Color32 {
    let [_, r, g, b] = rgb.to_be_bytes();
    Color32::from_rgb(r, g, b)
}

const DARK: Palette = Palette {
    page: hex(0x131519),
    side: hex(0x191C21),
    card: hex(0x1C1F25),
    control: hex(0x262A32),
    hover: hex(0x2B303A),
    border: hex(0x30353F),
    text: hex(0xE7E9ED),
    weak: hex(0x9AA2B0),
    accent: hex(0x6EA8FF),
    good: hex(0x52C98B),
    warn: hex(0xF0B450),
    bad: hex(0xFF7B72),
    on_strong: hex(0x0D1117),
};

const LIGHT: Palette = Palette {
    page: hex(0xFBFBFC),
    side: hex(0xF1F3F5),
    card: hex(0xFFFFFF),
    control: hex(0xFFFFFF),
    hover: hex(0xE9ECF0),
    border: hex(0xD8DCE2),
    text: hex(0x1B1F26),
    weak: hex(0x5C6573),
    accent: hex(0x1F63D6),
    good: hex(0x17794A),
    warn: hex(0x935B00),
    bad: hex(0xC42B25),
    on_strong: hex(0xFFFFFF),
};

/// What a connection can be marked with.
pub const MARKS: [(&str, Color32); 6] = [
    ("Blue", hex(0x4C8DF6)),
    ("Green", hex(0x35B374)),
    ("Amber", hex(0xE3A023)),
    ("Red", hex(0xE5534B)),
    ("Purple", hex(0xA371F7)),
    ("Grey", hex(0x8B949E)),
];

pub fn palette(ui: &Ui) -> &'static Palette {
    if ui.visuals().dark_mode { &DARK } else { &LIGHT }
}

/// A wash of a colour, to put behind text of that colour.
pub fn tint(colour: Color32) -> Color32 {
    colour.gamma_multiply(0.13)
}

pub fn body() -> FontId {
    FontId::proportional(13.5)
}

pub fn caption() -> FontId {
    FontId::proportional(12.0)
}

pub fn strong(size: f32) -> FontId {
    FontId::new(size, FontFamily::Name("strong".into()))
}

/// Digits of one width, so that IDs line up.
pub fn digits(size: f32) -> FontId {
    FontId::monospace(size)
}

/// Sets the fonts and both themes. It takes effect from the next frame.
pub fn install_theme(ctx: &Context) {
    let mut fonts = FontDefinitions::default();
    let fallbacks = fonts.families.get(&FontFamily::Proportional).cloned().unwrap_or_default();
    for (name, weight, family) in
        [("inter", 420.0, FontFamily::Proportional), ("inter-strong", 620.0, strong(0.0).family)]
    {
        let tweak = FontTweak { coords: VariationCoords::new([(b"wght", weight)]), ..Default::default() };
        fonts.font_data.insert(
            name.into(),
            Arc::new(FontData::from_static(damascene_fonts_inter::INTER_VARIABLE).tweak(tweak)),
        );
        fonts.families.insert(family, [name.to_owned()].into_iter().chain(fallbacks.clone()).collect());
    }
    ctx.set_fonts(fonts);
    ctx.style_mut_of(Theme::Dark, |style| apply(style, &DARK));
    ctx.style_mut_of(Theme::Light, |style| apply(style, &LIGHT));
}

fn apply(style: &mut Style, colours: &Palette) {
    style.text_styles.extend([
        (TextStyle::Heading, strong(20.0)),
        (TextStyle::Body, body()),
        (TextStyle::Button, body()),
        (TextStyle::Small, caption()),
        (TextStyle::Monospace, digits(13.0)),
    ]);
    style.spacing.item_spacing = vec2(MEDIUM, MEDIUM);
    style.spacing.button_padding = vec2(12.0, SMALL);
    style.spacing.interact_size.y = CONTROL_HEIGHT;
    style.spacing.icon_width = LARGE;
    let visuals = &mut style.visuals;
    let border = Stroke::new(1.0, colours.border);
    (visuals.panel_fill, visuals.window_fill, visuals.window_stroke) = (colours.page, colours.card, border);
    (visuals.extreme_bg_color, visuals.faint_bg_color) = (colours.page, colours.side);
    (visuals.weak_text_color, visuals.warn_fg_color, visuals.error_fg_color) =
        (Some(colours.weak), colours.warn, colours.bad);
    visuals.popup_shadow =
        Shadow { offset: [0, 8], blur: 28, spread: 0, color: Color32::from_black_alpha(60) };
    visuals.menu_corner_radius = (RADIUS + 4).into();
    visuals.selection.bg_fill = colours.accent.gamma_multiply(0.22);
    visuals.selection.stroke = Stroke::new(1.0, colours.accent);
    // A blinking cursor would keep an idle window drawing.
    visuals.text_cursor.blink = false;
    visuals.text_cursor.stroke.color = colours.accent;
    let widgets = &mut visuals.widgets;
    for (state, fill, stroke) in [
        (&mut widgets.noninteractive, colours.card, border),
        (&mut widgets.inactive, colours.control, border),
        (&mut widgets.hovered, colours.hover, Stroke::new(1.0, colours.weak)),
        (&mut widgets.active, colours.hover, Stroke::new(1.0, colours.accent)),
        (&mut widgets.open, colours.hover, border),
    ] {
        (state.bg_fill, state.weak_bg_fill, state.bg_stroke) = (fill, fill, stroke);
        (state.fg_stroke, state.corner_radius, state.expansion) =
            (Stroke::new(1.5, colours.text), RADIUS.into(), 0.0);
    }
}
