//! Seeded choices and times, so that a sample is the same everywhere.

use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0 * 48_271 % 2_147_483_647;
        self.0 % bound
    }

    /// One of `count` numbers from `first` on.
    pub fn from(&mut self, first: u64, count: u64) -> u64 {
        first + self.below(count)
    }

    pub fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.below(choices.len() as u64) as usize]
    }
}

/// From seconds since 1970.
pub fn timestamp(seconds: i64) -> String {
    let time = OffsetDateTime::from_unix_timestamp(seconds).ok();
    time.and_then(|time| time.format(&Rfc3339).ok()).expect("a sample's times are ordinary")
}
