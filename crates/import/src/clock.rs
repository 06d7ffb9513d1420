//! Timestamps.

use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use crate::json::Raw;

/// Epoch times above this are in milliseconds: as seconds they would be thousands of years away.
const MILLISECONDS_FROM: f64 = 1e11;

/// Seconds since 1970. A time without a zone is taken as UTC.
pub fn seconds(text: &str) -> Option<f64> {
    let time = OffsetDateTime::parse(text, &Rfc3339)
        .or_else(|_| OffsetDateTime::parse(&format!("{text}Z"), &Rfc3339))
        .ok()?;
    Some(time.unix_timestamp() as f64 + f64::from(time.millisecond()) / 1e3)
}

/// From a string, or an epoch time. Recorders that scrub times leave zeros.
pub fn seconds_of(raw: Raw) -> Option<f64> {
    match raw.text() {
        Some(text) => seconds(&text),
        None => raw
            .parse::<f64>()
            .ok()
            .filter(|&epoch| epoch > 0.0)
            .map(|epoch| if epoch > MILLISECONDS_FROM { epoch / 1e3 } else { epoch }),
    }
}

pub fn utc(seconds: f64) -> Option<Box<str>> {
    Some(OffsetDateTime::from_unix_timestamp(seconds as i64).ok()?.format(&Rfc3339).ok()?.into())
}
