//! The viewer's page. It lays out figures that the engine, in a worker, computes.

mod address;
mod app;
mod breaks;
mod call;
mod chart;
mod comparison;
mod dropping;
mod engine;
mod findings;
mod folder;
mod header;
mod headline;
mod lab;
mod reader;
mod replay;
mod replayed;
mod search;
mod state;
mod table;
mod tabs;
mod welcome;

fn main() {
    yew::Renderer::<app::App>::new().render();
}
