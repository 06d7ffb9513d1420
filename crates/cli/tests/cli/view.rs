//! `view`'s server, on a site of two files.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use ctxscope_fixtures::{SESSION_AGENT_FILE, SESSION_FILE, projects, session, session_agent};
use serde_json::Value;

use crate::program::{Ended, Folder, assert_matches, column};

struct Viewer {
    server: Child,
    /// With its port.
    host: String,
    base: String,
    query: String,
}

struct Answer {
    status: u16,
    head: String,
    body: String,
}

fn view(folder: &Folder, arguments: &str) -> std::process::Command {
    folder.write("site/index.html", "The page");
    folder.write("site/parts/engine.wasm", "The engine");
    let mut command = folder.ctxscope(&format!("view --no-open {arguments}"));
    command.env("CTXSCOPE_SITE", folder.path("site"));
    command
}

impl Viewer {
    fn start(folder: &Folder, path: &str, input: &str) -> Self {
        let mut command = view(folder, &format!("--port 0 {path}"));
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        server.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let mut line = String::new();
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let address = line.trim_end().trim_start_matches("The viewer is at http://");
        let (address, query) = address.split_once('?').unwrap_or((address, ""));
        let (host, base) = address.split_at(address.find('/').unwrap_or(0));
        Self { server, host: host.into(), base: base.into(), query: query.into() }
    }

    /// Written by hand, since a client would tidy the path and the headers.
    fn ask(&self, path: &str, headers: &str) -> Answer {
        let mut connection = TcpStream::connect(&self.host).unwrap();
        write!(connection, "GET {path} HTTP/1.1\r\n{headers}\r\nConnection: close\r\n\r\n").unwrap();
        let mut response = String::new();
        connection.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        Answer {
            status: head.split(' ').nth(1).unwrap().parse().unwrap(),
            head: head.to_lowercase(),
            body: body.into(),
        }
    }

    fn get(&self, name: &str) -> Answer {
        self.ask(&format!("{}{name}", self.base), &format!("Host: {}", self.host))
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.get(name).body).unwrap()
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

#[test]
fn it_serves_the_site_on_loopback_only() {
    let folder = Folder::empty();
    let viewer = Viewer::start(&folder, "", "");
    // The address is the one that the socket reports as bound.
    assert_matches(&viewer.host, r"^127\.0\.0\.1:\d+$");
    assert_eq!((&*viewer.base, &*viewer.query), ("/", ""));
    let (page, engine) = (viewer.get(""), viewer.get("parts/engine.wasm"));
    assert_eq!([page.body, engine.body], ["The page", "The engine"]);
    assert_matches(&page.head, "content-type: text/html");
    for header in
        ["content-type: application/wasm", "x-content-type-options: nosniff", "resource-policy: same-origin"]
    {
        assert_matches(&engine.head, header);
    }
    assert_eq!(viewer.get("served/runs.json").status, 404);
}

#[test]
fn other_hosts_and_origins_are_refused() {
    let folder = Folder::with_session();
    let viewer = Viewer::start(&folder, SESSION_FILE, "");
    let own = &viewer.host;
    for (headers, status) in [
        (format!("Host: {own}"), 200),
        (format!("Host: {own}\r\nOrigin: http://{own}"), 200),
        ("Host: localhost:9000".into(), 200),
        ("Host: other.example".into(), 403),
        ("Host: localhost.other.example".into(), 403),
        ("Accept: */*".into(), 403),
        (format!("Host: {own}\r\nOrigin: http://other.example"), 403),
        (format!("Host: {own}\r\nOrigin: null"), 403),
    ] {
        let answer = viewer.ask(&format!("{}served/0/0", viewer.base), &headers);
        assert_eq!((answer.status, answer.body.contains("build red")), (status, status == 200), "{headers}");
    }
}

#[test]
fn no_path_leaves_the_site_or_the_files_that_were_named() {
    let folder = Folder::with(projects());
    folder.write("site/.hidden", "Not for the page");
    let viewer = Viewer::start(&folder, "other/traffic.har", "");
    assert_eq!(viewer.get("served/0/0").status, 200);
    let absolute = folder.path("other/package.json").display().to_string();
    for name in [
        "served/0/1",
        "served/1/0",
        "served/0/../../other/package.json",
        "../other/package.json",
        "parts/../../other/package.json",
        "%2e%2e/other/package.json",
        r"..\other\package.json",
        &absolute,
        ".hidden",
        "parts",
        "absent.js",
    ] {
        assert_eq!(viewer.get(name).status, 404, "{name}");
    }
}

#[test]
fn a_log_is_served_only_under_an_address_that_cannot_be_guessed() {
    let folder = Folder::with_session();
    let [viewer, another] = [(); 2].map(|()| Viewer::start(&folder, SESSION_FILE, ""));
    assert_matches(&viewer.base, "^/[0-9a-f]{32}/$");
    assert_eq!(viewer.query, "served");
    for base in ["/", &another.base] {
        assert_eq!(viewer.ask(&format!("{base}served/0/0"), "Host: localhost").status, 404);
    }
    assert_matches(&viewer.get("served/0/0").head, "cache-control: no-store");
}

#[test]
fn a_log_is_followed_as_it_grows_and_so_is_a_new_subagent() {
    let log = session().to_string();
    let (start, rest) = log.split_at(log.find('\n').unwrap() + 1);
    let folder = Folder::with([(SESSION_FILE, start)]);
    let viewer = Viewer::start(&folder, SESSION_FILE, "");
    assert_eq!(column(&viewer.json("served/runs.json")["runs"][0], "size"), [start.len()]);

    let agent = session_agent().to_string();
    folder.write(SESSION_FILE, &log);
    folder.write(SESSION_AGENT_FILE, &agent);
    assert_eq!(column(&viewer.json("served/0/files.json"), "size"), [log.len(), agent.len()]);
    assert_eq!(viewer.get(&format!("served/0/0?from={}", start.len())).body, rest);
    assert_eq!(viewer.get(&format!("served/0/0?from={}", log.len() + 1)).body, "");
    assert_eq!(viewer.get("served/0/1").body, agent);
}

#[test]
fn a_folders_runs_and_standard_input_are_served() {
    let folder = Folder::with(projects());
    let served = Viewer::start(&folder, ".", "").json("served/runs.json");
    assert_eq!(served["runs"].as_array().unwrap().len(), 4);
    assert_matches(&served["problems"].to_string(), "broken.jsonl");

    let log = session().to_string();
    let piped = Viewer::start(&folder, "-", &log);
    assert_eq!(column(&piped.json("served/0/files.json"), "name"), ["standard input"]);
    assert_eq!(piped.get("served/0/0").body, log);
}

#[test]
fn what_keeps_it_from_starting_is_said() {
    let folder = Folder::empty();
    let ended = |command: &mut std::process::Command| Ended::from(command.output().unwrap());
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    ended(&mut view(&folder, &format!("--port {port}"))).assert_refused("cannot be listened on");
    ended(&mut view(&folder, "--port 0 absent.jsonl")).assert_refused("no such file");
    ended(view(&folder, "--port 0").env("CTXSCOPE_SITE", "absent")).assert_refused("cargo xtask build");
}
