//! The module with the whole of `ctxscope-engine`.

mod caller;
mod disk;
mod files;
mod folder;
mod live;
mod request;
mod requests;
mod run;
mod user_json;
mod window;

fn main() {
    ctxscope_wasm::text::ask_for_vocabularies();
}
