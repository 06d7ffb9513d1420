//! `ctxscope view`: serves the viewer, and the files named on the command line, to this machine only.

mod served;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ctxscope_core::{Error, ErrorCode, Result};
use ctxscope_engine::{File, FileReader};
use tiny_http::{Header, Request, Response, ResponseBox, Server};

use crate::input::{Input, file_at};
use crate::outcome::{Outcome, print_line};
use served::ServedRuns;

/// A browser keeps the lab's models and results for one port only.
const USUAL_PORT: u16 = 7425;
/// The launcher of the npm package sets it.
const SITE_VARIABLE: &str = "CTXSCOPE_SITE";

#[derive(clap::Args)]
pub struct Arguments {
    /// A log to open and follow, a folder of them, or - for standard input
    path: Option<String>,

    /// Listen on this port of 127.0.0.1 [default: 7425, or any that is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,

    /// Only print the address
    #[arg(long)]
    no_open: bool,

    /// Join the requests that Claude Code saved in this folder
    #[arg(long, value_name = "DIR")]
    bodies: Option<String>,
}

struct Site {
    folder: PathBuf,
    /// What every path starts with.
    base: String,
    runs: Option<ServedRuns>,
}

pub fn run(arguments: Arguments) -> Outcome {
    let input = arguments
        .path
        .as_deref()
        .map(|path| Input::at(path, true, arguments.bodies.as_deref()))
        .transpose()?;
    // Other users of the machine can reach a loopback port, but cannot guess this.
    let base = if input.is_some() { format!("/{}/", secret()?) } else { "/".into() };
    let site = Site { folder: site_folder()?, base, runs: input.map(ServedRuns::new) };

    let listen = |port: u16| Server::http(("127.0.0.1", port));
    let server = match arguments.port {
        Some(port) => listen(port),
        None => listen(USUAL_PORT).or_else(|_| listen(0)),
    };
    let server =
        server.map_err(|error| Error::bad_input(format!("The port cannot be listened on: {error}")))?;
    let address = format!(
        "http://{}{}{}",
        server.server_addr(),
        site.base,
        if site.runs.is_some() { "?served" } else { "" }
    );
    print_line(&format!("The viewer is at {address}\nPress Ctrl+C to stop."))?;
    if !arguments.no_open && std::io::stdout().is_terminal() {
        // Without a browser to open, the printed address is enough.
        let _ = open::that_detached(&address);
    }
    std::thread::scope(|scope| {
        for request in server.incoming_requests() {
            scope.spawn(|| site.answer(request));
        }
    });
    Ok(())
}

fn secret() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| Error::new(ErrorCode::Internal, error.to_string()))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

/// The one that is named, or else that of the checkout which this program was built from.
fn site_folder() -> Result<PathBuf> {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap_or(Path::new("."));
    let folder = std::env::var_os(SITE_VARIABLE).map_or(checkout.join("dist"), PathBuf::from);
    if folder.join("index.html").exists() {
        return Ok(folder);
    }
    let message = format!(
        "The viewer's files are not in {}. Run `cargo xtask build` in {}, or set {SITE_VARIABLE} to the dist folder of a build.",
        folder.display(),
        checkout.display()
    );
    Err(Error::new(ErrorCode::Unreadable, message))
}

impl Site {
    fn answer(&self, request: Request) {
        let response = if is_from_here(&request) {
            self.find(request.url())
                .unwrap_or_else(|| Response::from_string("Not found").with_status_code(404).boxed())
        } else {
            Response::from_string("Only this machine's own address is served.").with_status_code(403).boxed()
        };
        let response = response
            .with_header(header("x-content-type-options", "nosniff"))
            .with_header(header("cross-origin-resource-policy", "same-origin"));
        // The browser may have gone.
        let _ = request.respond(response);
    }

    fn find(&self, url: &str) -> Option<ResponseBox> {
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        let name = path.strip_prefix(&self.base)?;
        if let Some(name) = name.strip_prefix("served/") {
            let offset = query.strip_prefix("from=").and_then(|offset| offset.parse().ok()).unwrap_or(0);
            let file = self.runs.as_ref()?.file(name)?;
            return Some(
                contents(file, offset, "application/octet-stream")
                    .with_header(header("cache-control", "no-store")),
            );
        }
        let name = if name.is_empty() { "index.html" } else { name };
        let is_plain = |part: &str| {
            !part.is_empty()
                && !part.starts_with('.')
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        if !name.split('/').all(is_plain) {
            return None;
        }
        Some(contents(file_at(&self.folder.join(name).to_string_lossy()).ok()?, 0, content_type(name)))
    }
}

fn contents(file: Arc<dyn File>, offset: u64, content_type: &str) -> ResponseBox {
    let length = file.size().saturating_sub(offset) as usize;
    let body = std::io::BufReader::with_capacity(1 << 20, FileReader { file, offset });
    Response::new(200.into(), vec![header("content-type", content_type)], body, Some(length), None)
        .with_chunked_threshold(usize::MAX)
        .boxed()
}

fn content_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("css") => "text/css",
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript",
        Some("svg") => "image/svg+xml",
        Some("wasm") => "application/wasm",
        _ => "application/octet-stream",
    }
}

fn header(name: &str, value: &str) -> Header {
    Header::from_bytes(name, value).expect("our own headers are valid")
}

/// Another site can point its own name at this machine, or send requests here. A tunnel may change the port.
fn is_from_here(request: &Request) -> bool {
    let value = |name| {
        request.headers().iter().find(|header| header.field.equiv(name)).map(|header| header.value.as_str())
    };
    let host = value("host").unwrap_or_default();
    let (name, port) = host.split_once(':').unwrap_or((host, "80"));
    let is_loopback = ["127.0.0.1", "localhost"].contains(&name) && port.parse::<u16>().is_ok();
    is_loopback && value("origin").is_none_or(|origin| origin == format!("http://{host}"))
}
