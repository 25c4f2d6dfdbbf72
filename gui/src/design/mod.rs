//! The design system: colours, type and spacing, the widgets made of them, and how values read.

pub mod field;
pub mod format;
pub mod names;
pub mod theme;
pub mod widgets;
