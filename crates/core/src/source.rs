//! Large bodies stay in the user's file and are read when they are counted or shown.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::error::{Error, ErrorCode, Result};

pub type FileId = usize;

#[derive(Debug, Clone)]
pub enum Body {
    Inline(Box<str>),
    /// A JSON string in a source, quotes and escapes included.
    Quoted(Span),
    /// Any other JSON value in a source.
    Json(Span),
}

impl Body {
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Inline(text) => text.is_empty(),
            Self::Quoted(span) => span.len <= 2,
            Self::Json(_) => false,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Span {
    pub file: FileId,
    pub offset: u64,
    pub len: usize,
}

/// The files of a run. Their bytes must stay readable, and unchanged, while a transcript refers to them.
pub trait Sources: Sync {
    fn count(&self) -> usize;
    fn name(&self, file: FileId) -> String;
    fn size(&self, file: FileId) -> u64;
    /// Fills `into` from `offset`.
    fn read(&self, file: FileId, offset: u64, into: &mut [u8]) -> Result<()>;
}

/// Named files held in memory.
pub struct InMemory<'a>(pub Vec<(&'a str, &'a [u8])>);

impl<'a> InMemory<'a> {
    pub fn single(bytes: &'a [u8]) -> Self {
        Self(vec![("input", bytes)])
    }
}

impl Sources for InMemory<'_> {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn name(&self, file: FileId) -> String {
        self.0[file].0.to_owned()
    }

    fn size(&self, file: FileId) -> u64 {
        self.0[file].1.len() as u64
    }

    fn read(&self, file: FileId, offset: u64, into: &mut [u8]) -> Result<()> {
        into.copy_from_slice(&self.0[file].1[offset as usize..][..into.len()]);
        Ok(())
    }
}

/// Views JSON bytes as text that any parser accepts. Stray bytes and lone surrogate escapes, which agents
/// log when they cut a tool's output, are overwritten in place, so offsets into the file stay true.
pub fn json_text(bytes: &mut [u8]) -> &str {
    replace_lone_surrogates(bytes);
    let mut checked = 0;
    while let Err(error) = simdutf8::compat::from_utf8(&bytes[checked..]) {
        checked += error.valid_up_to();
        bytes[checked] = b'?';
    }
    // SAFETY: the loop ends only when all that follows the bytes already found valid is valid too.
    unsafe { std::str::from_utf8_unchecked(bytes) }
}

fn replace_lone_surrogates(bytes: &mut [u8]) {
    let unit_at = |bytes: &[u8], at: usize| {
        let digits = bytes.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
    };
    static ESCAPE: LazyLock<Finder> = LazyLock::new(|| Finder::new(b"\\u"));
    let mut from = 0;
    while let Some(found) = ESCAPE.find(&bytes[from..]) {
        let at = from + found;
        from = at + 2;
        let Some(unit @ 0xD800..=0xDFFF) = unit_at(bytes, at) else { continue };
        if bytes[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1 {
            continue;
        }
        if unit < 0xDC00 && matches!(unit_at(bytes, at + 6), Some(0xDC00..=0xDFFF)) {
            from = at + 12;
        } else {
            bytes[from..from + 4].copy_from_slice(b"fffd");
        }
    }
}

/// Reads bodies. It reads ahead, since they are mostly wanted in file order.
pub struct BodyReader<'a> {
    sources: &'a dyn Sources,
    window: Span,
    bytes: Vec<u8>,
}

/// Borrowed unless it has escapes.
#[derive(serde::Deserialize)]
struct Unquoted<'a>(#[serde(borrow)] Cow<'a, str>);

const LEAST_READ: usize = 4 << 10;
const MOST_READ_AHEAD: usize = 64 << 10;

impl<'a> BodyReader<'a> {
    pub fn new(sources: &'a dyn Sources) -> Self {
        Self { sources, window: Span { file: 0, offset: 0, len: 0 }, bytes: Vec::new() }
    }

    /// A string's text, or any other value's JSON.
    pub fn text<'b>(&'b mut self, body: &'b Body) -> Result<Cow<'b, str>> {
        match body {
            Body::Inline(text) => Ok(Cow::Borrowed(text)),
            Body::Json(span) => self.span(*span).map(Cow::Borrowed),
            Body::Quoted(span) => {
                let sources = self.sources;
                serde_json::from_str(self.span(*span)?).map(|Unquoted(text)| text).map_err(|_| {
                    let name = sources.name(span.file);
                    Error::new(
                        ErrorCode::Unreadable,
                        format!("{name} was rewritten while it was being read."),
                    )
                })
            }
        }
    }

    fn span(&mut self, span: Span) -> Result<&str> {
        let held = span.file == self.window.file
            && span.offset >= self.window.offset
            && span.offset + span.len as u64 <= self.window.offset + self.window.len as u64;
        if !held {
            let rest = self.sources.size(span.file) - span.offset;
            // A reader that is used once reads little.
            let ahead = (self.bytes.len() * 2).clamp(LEAST_READ, MOST_READ_AHEAD);
            let len = span.len.max(rest.min(ahead as u64) as usize);
            self.window.len = 0;
            self.bytes.resize(len, 0);
            self.sources.read(span.file, span.offset, &mut self.bytes)?;
            self.window = Span { len, ..span };
        }
        let start = (span.offset - self.window.offset) as usize;
        Ok(json_text(&mut self.bytes[start..start + span.len]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(json: &[u8]) -> String {
        serde_json::from_str(json_text(&mut json.to_vec())).unwrap()
    }

    #[test]
    fn lone_surrogates_become_one_replacement_character_each() {
        assert_eq!(decoded(br#""a\ud83d b\uDE00""#), "a\u{fffd} b\u{fffd}");
        assert_eq!(decoded(br#""\ud83d\ud83d\ude00""#), "\u{fffd}😀");
    }

    #[test]
    fn text_that_spells_an_escape_is_left_alone() {
        assert_eq!(decoded(br#""\\ud83d \\\ud83d""#), "\\ud83d \\\u{fffd}");
    }

    #[test]
    fn a_stray_byte_does_not_cost_the_string() {
        assert_eq!(decoded(b"\"caf\xe9 \xe2\x82\xac\""), "caf? €");
    }
}
