//! Serves the viewer as soon as it is built, and builds the rest of the site meanwhile.

use std::io::IsTerminal;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::{Child, Command};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use xshell::{Shell, cmd};

use crate::site::{self, SITE};

/// A browser keeps the lab's models and results for one port only.
const USUAL_PORT: u16 = 7425;

/// `arguments` are those of `ctxscope view`.
pub fn serve(sh: &Shell, arguments: &[String]) -> Result<()> {
    let mut server = match SiteOnly::parse(arguments) {
        Some(options) => start_trunk(sh, options)?,
        None => start_view(sh, arguments)?,
    };
    // The server may have refused its arguments.
    std::thread::sleep(Duration::from_secs(1));
    if server.try_wait()?.is_none() {
        match build_the_rest(sh) {
            Ok(()) => println!("The lab is ready."),
            Err(error) => eprintln!("The viewer goes on, but the rest of the site was not built: {error:#}"),
        }
    }
    ensure!(server.wait()?.success(), "The server has stopped.");
    Ok(())
}

/// The options when there are no files to serve beside the site.
#[derive(Default)]
struct SiteOnly {
    port: Option<u16>,
    no_open: bool,
}

impl SiteOnly {
    /// None if there is any other argument.
    fn parse(arguments: &[String]) -> Option<Self> {
        let mut options = Self::default();
        let mut words = arguments.iter().flat_map(|argument| argument.splitn(2, '='));
        while let Some(word) = words.next() {
            match word {
                "--port" => options.port = Some(words.next()?.parse().ok()?),
                "--no-open" => options.no_open = true,
                _ => return None,
            }
        }
        Some(options)
    }
}

/// It builds the viewer again when its sources change.
fn start_trunk(sh: &Shell, options: SiteOnly) -> Result<Child> {
    site::compile_viewer(sh)?;
    let port = free_port(options.port).context("The port cannot be listened on")?;
    let port_text = port.to_string();
    let open = (!options.no_open && std::io::stdout().is_terminal()).then_some("--open");
    let mut trunk = Command::from(cmd!(sh, "trunk serve --log warn --port {port_text} {open...}")).spawn()?;
    // It listens once the site is built.
    while TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_err() {
        if let Some(status) = trunk.try_wait()? {
            bail!("Trunk has stopped, with {status}.");
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    println!("The viewer is at http://127.0.0.1:{port}/\nPress Ctrl+C to stop.");
    Ok(trunk)
}

fn free_port(wanted: Option<u16>) -> std::io::Result<u16> {
    let listen = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let listener = match wanted {
        Some(port) => listen(port)?,
        None => listen(USUAL_PORT).or_else(|_| listen(0))?,
    };
    Ok(listener.local_addr()?.port())
}

/// The program only has to serve files, so it is built the quickest way.
fn start_view(sh: &Shell, arguments: &[String]) -> Result<Child> {
    site::build_viewer(sh)?;
    cmd!(sh, "cargo build --package ctxscope --no-default-features").run()?;
    // From the user's own folder, so that a relative path means what they typed.
    let mut view = Command::new(sh.current_dir().join("target/debug/ctxscope"));
    view.arg("view").args(arguments).env("CTXSCOPE_SITE", sh.current_dir().join(SITE));
    Ok(view.spawn()?)
}

fn build_the_rest(sh: &Shell) -> Result<()> {
    println!("Building open models' tokenizers, and then the lab. The viewer works meanwhile.");
    site::add_tokenizer(sh)?;
    site::add_lab(sh, true)
}
