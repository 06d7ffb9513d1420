//! The recall lab's page. Its worker runs the models; the figures are `ctxscope-recall`'s.

mod app;
mod chart;
mod engine;
mod form;
mod results;
mod runs;
mod setup;
mod state;
mod trials;
mod viewer;

fn main() {
    yew::Renderer::<app::App>::new().render();
}
