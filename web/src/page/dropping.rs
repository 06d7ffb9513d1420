//! The files that a user drops, picks or pastes.

use ctxscope_import::file_names::SKIPPED_FOLDERS;
use ctxscope_ui::browser::choose_files;
use ctxscope_web::protocol::Command;
use ctxscope_workers::Dropped;
use futures_util::future::join_all;
use gloo::events::{EventListener, EventListenerOptions};
use gloo::utils::window;
use js_sys::{Array, Promise};
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{
    ClipboardEvent, DataTransfer, DragEvent, File, FileSystemDirectoryEntry, FileSystemDirectoryReader,
    FileSystemEntry, FileSystemFileEntry, HtmlInputElement,
};

use crate::engine;
use crate::state::Action;

const PASTED: &str = "Pasted text";

pub fn pick(folder: bool) {
    choose_files(folder, |files| engine::send(Command::Open(files)));
}

/// For as long as the page is open.
pub fn listen() {
    on("dragover", |event: &DragEvent| {
        if event.data_transfer().is_some_and(|transfer| transfer.types().includes(&"Files".into(), 0)) {
            event.prevent_default();
            engine::dispatch(Action::Dragging(true));
        }
    });
    on("dragleave", |event: &DragEvent| {
        if event.related_target().is_none() {
            engine::dispatch(Action::Dragging(false));
        }
    });
    on("drop", |event: &DragEvent| {
        event.prevent_default();
        engine::dispatch(Action::Dragging(false));
        if let Some(transfer) = event.data_transfer().filter(has_files) {
            open_files(&transfer);
        }
    });
    on("paste", |event: &ClipboardEvent| {
        let is_typing = event.target().is_some_and(|target| target.has_type::<HtmlInputElement>());
        let Some(transfer) = event.clipboard_data().filter(|_| !is_typing) else { return };
        let text = transfer.get_data("text/plain").unwrap_or_default();
        if has_files(&transfer) {
            open_files(&transfer);
        } else if !text.is_empty() {
            engine::send(Command::Open(vec![Dropped {
                path: PASTED.into(),
                file: text_file(PASTED, &text),
            }]));
        }
    });
}

fn on<E: JsCast>(name: &'static str, handle: impl Fn(&E) + 'static) {
    let options = EventListenerOptions::enable_prevent_default();
    EventListener::new_with_options(&window(), name, options, move |event| handle(event.unchecked_ref()))
        .forget();
}

fn has_files(transfer: &DataTransfer) -> bool {
    transfer.files().is_some_and(|files| files.length() > 0)
}

fn text_file(name: &str, text: &str) -> File {
    File::new_with_str_sequence(&Array::of1(&text.into()), name).expect("a text can be a file")
}

fn open_files(transfer: &DataTransfer) {
    // Items can be read only until the event's handler returns.
    let items = transfer.items();
    let (mut files, mut folders) = (Vec::new(), Vec::new());
    for item in (0..items.length()).filter_map(|index| items.get(index)) {
        match (item.webkit_get_as_entry(), item.get_as_file()) {
            (Ok(Some(entry)), _) if entry.is_directory() => folders.push(entry),
            (_, Ok(Some(file))) => files.push(Dropped { path: file.name(), file }),
            _ => {}
        }
    }
    spawn_local(async move {
        files.extend(join_all(folders.into_iter().map(walk)).await.into_iter().flatten());
        engine::send(Command::Open(files));
    });
}

async fn walk(entry: FileSystemEntry) -> Vec<Dropped> {
    if SKIPPED_FOLDERS.contains(&entry.name().as_str()) {
        return Vec::new();
    }
    if entry.is_file() {
        let path = entry.full_path().trim_start_matches('/').to_owned();
        return vec![Dropped { path, file: file_of(entry.unchecked_ref()).await }];
    }
    let reader = entry.unchecked_ref::<FileSystemDirectoryEntry>().create_reader();
    let mut files = Vec::new();
    while let Some(batch) = next_batch(&reader).await {
        let walks = batch.iter().map(|entry| Box::pin(walk(entry.unchecked_into())));
        files.extend(join_all(walks).await.into_iter().flatten());
    }
    files
}

/// What cannot be opened stands in as an empty file, which is then reported.
async fn file_of(entry: &FileSystemFileEntry) -> File {
    let opening =
        Promise::new(&mut |resolve, reject| entry.file_with_callback_and_callback(&resolve, &reject));
    match JsFuture::from(opening).await {
        Ok(file) => file.unchecked_into(),
        Err(_) => text_file(&entry.name(), ""),
    }
}

async fn next_batch(reader: &FileSystemDirectoryReader) -> Option<Array> {
    let reading = Promise::new(&mut |resolve, reject| {
        if let Err(refusal) = reader.read_entries_with_callback_and_callback(&resolve, &reject) {
            let _ = reject.call1(&reject, &refusal);
        }
    });
    let batch: Array = JsFuture::from(reading).await.ok()?.unchecked_into();
    (batch.length() > 0).then_some(batch)
}
