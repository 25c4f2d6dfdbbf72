//! `seqmark-admin`: the window around the app.
#![cfg_attr(not(debug_assertions), windows_subsystem = "windows")]

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use seqmark_admin::{App, Surroundings};

/// Manage a Seqmark server. With no options, it finds this account's own.
#[derive(Parser)]
#[command(name = "seqmark-admin", version)]
struct Arguments {
    /// Connect to these servers, with the token in SEQMARK_TOKEN
    #[arg(long)]
    url: Option<String>,
    /// Trust the authorities in this PEM file for the server's certificate
    #[arg(long, env = "SEQMARK_CA_CERT", value_name = "FILE")]
    ca_cert: Option<PathBuf>,
}

struct Window(App);

impl eframe::App for Window {
    fn logic(&mut self, ctx: &egui::Context, _: &mut eframe::Frame) {
        self.0.logic(ctx);
    }

    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        self.0.ui(ui);
    }
}

fn main() -> ExitCode {
    let Err(problem) = run(Arguments::parse()) else { return ExitCode::SUCCESS };
    eprintln!("{problem}");
    ExitCode::FAILURE
}

fn run(arguments: Arguments) -> Result<(), String> {
    let surroundings = Surroundings {
        url: arguments.url,
        token: seqmark_client::Settings::from_environment().token,
        ca_file: arguments.ca_cert,
        ..Surroundings::new(
            seqmark_client::local::data_folder()
                .map_err(|error| format!("Seqmark cannot start: {error}."))?,
        )
    };
    let viewport = egui::ViewportBuilder::default()
        .with_app_id("seqmark-admin")
        .with_icon(seqmark_admin::icon())
        .with_inner_size([1200.0, 780.0])
        .with_min_inner_size([800.0, 600.0]);
    let options = eframe::NativeOptions { viewport, ..Default::default() };
    let ran = eframe::run_native(
        "Seqmark",
        options,
        Box::new(|made| Ok(Box::new(Window(App::new(&made.egui_ctx, surroundings))))),
    );
    ran.map_err(|error| match error {
        // Its own text names a line of winit's source.
        eframe::Error::WinitEventLoop(_) => {
            "Seqmark cannot open a display. Start it on a desktop, or check DISPLAY and WAYLAND_DISPLAY."
                .into()
        }
        other => format!("Seqmark cannot open its window: {other}."),
    })
}
