//! Moves over JSON that has no spacing, and checks it.

use serde::de::IgnoredAny;

use crate::compact::strings;

/// Less than serde_json allows.
const MOST_DEPTH: u8 = 64;

/// The text is spaced, deep, invalid or of the wrong shape. serde_json can say which.
#[derive(Debug)]
pub struct GaveUp;

pub type Attempt<T = ()> = Result<T, GaveUp>;

pub struct Cursor<'a> {
    json: &'a str,
    at: usize,
    depth: u8,
}

impl<'a> Cursor<'a> {
    pub fn new(json: &'a str) -> Self {
        Self { json, at: 0, depth: 0 }
    }

    #[inline(always)]
    pub fn peek(&self) -> Option<u8> {
        self.json.as_bytes().get(self.at).copied()
    }

    /// Passes `text`, if it comes next.
    #[inline(always)]
    pub fn eat(&mut self, text: &str) -> bool {
        let is_next = self.json.as_bytes()[self.at..].starts_with(text.as_bytes());
        if is_next {
            self.at += text.len();
        }
        is_next
    }

    #[inline(always)]
    pub fn expect(&mut self, text: &str) -> Attempt {
        if self.eat(text) { Ok(()) } else { Err(GaveUp) }
    }

    #[inline(always)]
    pub fn enter(&mut self, bracket: &str) -> Attempt {
        self.depth += 1;
        if self.depth > MOST_DEPTH { Err(GaveUp) } else { self.expect(bracket) }
    }

    #[inline(always)]
    pub fn leave(&mut self, bracket: &str) -> Attempt {
        self.depth -= 1;
        self.expect(bracket)
    }

    pub fn is_at_end(&self) -> bool {
        matches!(self.json.as_bytes()[self.at..], [] | [b'\r'])
    }

    /// Returns whether it has escapes.
    #[inline(always)]
    fn skip_string(&mut self) -> Attempt<bool> {
        self.expect("\"")?;
        let end = strings::end(self.json.as_bytes(), self.at).ok_or(GaveUp)?;
        self.at = end.offset + 1;
        Ok(end.has_escapes)
    }

    #[inline(always)]
    pub fn string(&mut self) -> Attempt<Scalar<'a, &'a str>> {
        let start = self.at;
        Ok(match self.skip_string()? {
            false => Scalar::Plain(&self.json[start + 1..self.at - 1]),
            true => Scalar::Json(&self.json[start..self.at]),
        })
    }

    #[inline(always)]
    pub fn number(&mut self) -> Scalar<'a, u64> {
        let (start, mut value) = (self.at, 0_u64);
        while let Some(digit @ b'0'..=b'9') = self.peek() {
            value = value.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
            self.at += 1;
        }
        let is_plain = matches!(self.json.as_bytes()[start..self.at], [_] | [b'1'..=b'9', ..]);
        if is_plain && self.at - start < 19 && !matches!(self.peek(), Some(b'.' | b'e' | b'E')) {
            return Scalar::Plain(value);
        }
        while matches!(self.peek(), Some(b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-')) {
            self.at += 1;
        }
        Scalar::Json(&self.json[start..self.at])
    }

    /// Passes a value, and returns its JSON.
    pub fn raw(&mut self) -> Attempt<&'a str> {
        let start = self.at;
        self.skip()?;
        Ok(&self.json[start..self.at])
    }

    #[inline(always)]
    pub fn skip(&mut self) -> Attempt {
        if self.peek() == Some(b'"') { self.skip_string().map(drop) } else { self.skip_other() }
    }

    fn skip_other(&mut self) -> Attempt {
        match self.peek() {
            Some(b'{') => {
                self.enter("{")?;
                let mut has_more = self.peek() != Some(b'}');
                while has_more {
                    self.skip_string()?;
                    self.expect(":")?;
                    self.skip()?;
                    has_more = self.eat(",");
                }
                self.leave("}")
            }
            Some(b'[') => {
                self.enter("[")?;
                let mut has_more = self.peek() != Some(b']');
                while has_more {
                    self.skip()?;
                    has_more = self.eat(",");
                }
                self.leave("]")
            }
            Some(b'n') => self.expect("null"),
            Some(b't') => self.expect("true"),
            Some(b'f') => self.expect("false"),
            _ => match self.number() {
                Scalar::Plain(_) => Ok(()),
                Scalar::Json(json) => serde_json::from_str::<IgnoredAny>(json).map(drop).map_err(|_| GaveUp),
            },
        }
    }
}

pub enum Scalar<'a, T> {
    /// A string without escapes, or a whole number.
    Plain(T),
    /// Any other, which is left to serde_json.
    Json(&'a str),
}

impl std::fmt::Display for GaveUp {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("not compact JSON of the expected shape")
    }
}

impl std::error::Error for GaveUp {}

impl serde::de::Error for GaveUp {
    fn custom<T: std::fmt::Display>(_: T) -> Self {
        Self
    }
}
