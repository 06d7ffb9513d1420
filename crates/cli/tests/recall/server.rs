//! A stand-in for a hub or a provider, on loopback. It writes its own HTTP, so that it can break off a body.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::Value;

#[derive(Clone)]
pub struct Call {
    pub method: String,
    pub path: String,
    pub headers: HashMap<String, String>,
    pub body: Value,
}

pub struct Answer {
    pub status: u16,
    pub header: Option<(&'static str, String)>,
    pub body: Vec<u8>,
    /// Only half of the body is sent.
    pub breaks_off: bool,
}

impl Answer {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, header: None, body: body.into(), breaks_off: false }
    }
}

pub struct Server {
    pub url: String,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl Server {
    pub fn start(mut respond: impl FnMut(&Call) -> Answer + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), calls: Arc::default() };
        let calls = server.calls.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                // A program that has ended leaves its other calls unfinished.
                let Some(call) = read_call(&stream) else { continue };
                calls.lock().unwrap().push(call.clone());
                let _ = write_answer(&stream, &call, respond(&call));
            }
        });
        server
    }

    /// Those since it was last asked.
    pub fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.calls.lock().unwrap())
    }
}

fn read_call(stream: &TcpStream) -> Option<Call> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut first = head.first()?.split(' ');
    let headers = head.iter().filter_map(|line| line.split_once(": "));
    let headers: HashMap<String, String> =
        headers.map(|(name, value)| (name.to_lowercase(), value.into())).collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    let body = serde_json::from_slice(&body).unwrap_or_default();
    Some(Call { method: first.next()?.into(), path: first.next()?.into(), headers, body })
}

fn write_answer(mut stream: &TcpStream, call: &Call, answer: Answer) -> std::io::Result<()> {
    let Answer { status, header, body, breaks_off } = answer;
    let header = header.map(|(name, value)| format!("{name}: {value}\r\n")).unwrap_or_default();
    write!(
        stream,
        "HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {}\r\n{header}\r\n",
        body.len()
    )?;
    if call.method == "HEAD" {
        return Ok(());
    }
    stream.write_all(if breaks_off { &body[..body.len() / 2] } else { &body })
}
