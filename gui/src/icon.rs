//! The app's icon: three rising bars, and the tidemark above them.

use egui::{Color32, IconData, Pos2, Rect, pos2};

const SIDE: u16 = 256;
const BLUE: Color32 = Color32::from_rgb(0x1F, 0x63, 0xD6);
const AMBER: Color32 = Color32::from_rgb(0xFF, 0xC8, 0x5C);

/// Rounded boxes from the back to the front: left, top, right and bottom, the radius, and the colour.
const SHAPES: [([f32; 4], f32, Color32); 5] = [
    ([12.0, 12.0, 244.0, 244.0], 52.0, BLUE),
    ([56.0, 156.0, 94.0, 200.0], 9.0, Color32::WHITE),
    ([109.0, 123.0, 147.0, 200.0], 9.0, Color32::WHITE),
    ([162.0, 90.0, 200.0, 200.0], 9.0, Color32::WHITE),
    ([56.0, 56.0, 200.0, 74.0], 9.0, AMBER),
];

fn colour_at(point: Pos2) -> Color32 {
    SHAPES.iter().fold(Color32::TRANSPARENT, |behind, ([left, top, right, bottom], radius, colour)| {
        let core = Rect::from_min_max(pos2(*left, *top), pos2(*right, *bottom)).shrink(*radius);
        behind.blend(colour.gamma_multiply((radius + 0.5 - core.distance_to_pos(point)).clamp(0.0, 1.0)))
    })
}

pub fn icon() -> IconData {
    let centres =
        (0..SIDE).flat_map(|y| (0..SIDE).map(move |x| pos2(f32::from(x) + 0.5, f32::from(y) + 0.5)));
    let rgba = centres.flat_map(|point| colour_at(point).to_srgba_unmultiplied()).collect();
    IconData { rgba, width: SIDE.into(), height: SIDE.into() }
}
