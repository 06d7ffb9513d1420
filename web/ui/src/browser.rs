//! What both pages need from the browser.

use ctxscope_workers::Dropped;
use gloo::events::EventListener;
use gloo::file::{Blob, ObjectUrl};
use gloo::timers::callback::Timeout;
use gloo::utils::{document, document_element, window};
use wasm_bindgen::JsCast;
use web_sys::{File, HtmlAnchorElement, HtmlElement, HtmlInputElement};

/// By then the browser has saved the file.
const DOWNLOAD_MS: u32 = 60_000;

fn element<T: JsCast>(tag: &str) -> T {
    document().create_element(tag).expect("the tag is valid").unchecked_into()
}

/// Asks the user for files, or for a folder.
pub fn choose_files(folder: bool, on_chosen: impl FnOnce(Vec<Dropped>) + 'static) {
    let input: HtmlInputElement = element("input");
    input.set_type("file");
    input.set_multiple(true);
    input.set_webkitdirectory(folder);
    let chosen = input.clone();
    let report = move |_: &_| {
        let Some(files) = chosen.files() else { return };
        on_chosen((0..files.length()).filter_map(|index| files.get(index)).map(with_path).collect());
    };
    EventListener::once(&input, "change", report).forget();
    input.click();
}

fn with_path(file: File) -> Dropped {
    let within_folder = js_sys::Reflect::get(&file, &"webkitRelativePath".into()).unwrap_or_default();
    let path = within_folder.as_string().filter(|path| !path.is_empty());
    Dropped { path: path.unwrap_or_else(|| file.name()), file }
}

pub fn toggle_theme() {
    let style = document_element().unchecked_into::<HtmlElement>().style();
    let is_dark = match style.get_property_value("color-scheme").unwrap_or_default().as_str() {
        "" => {
            matches!(window().match_media("(prefers-color-scheme: dark)"), Ok(Some(dark)) if dark.matches())
        }
        scheme => scheme == "dark",
    };
    let _ = style.set_property("color-scheme", if is_dark { "light" } else { "dark" });
}

pub fn download(name: &str, text: &str) {
    let address = ObjectUrl::from(Blob::new(text));
    let link: HtmlAnchorElement = element("a");
    link.set_href(&address);
    link.set_download(name);
    link.click();
    Timeout::new(DOWNLOAD_MS, move || drop(address)).forget();
}
