//! Timestamps.

use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use crate::json::Raw;

/// Epoch times above this are in milliseconds: as seconds they would be thousands of years away.
const MILLISECONDS_FROM: f64 = 1e11;

/// Seconds since 1970. A time without a zone is taken as UTC.
pub fn seconds(text: &str) -> Option<f64> {
    // strftime writes an offset without its colon.
    let (start, minutes) = text.split_at_checked(text.len().checked_sub(2)?)?;
    let parse = |text: &str| OffsetDateTime::parse(text, &Rfc3339).ok();
    let time = parse(text)
        .or_else(|| parse(&format!("{text}Z")))
        .or_else(|| parse(&format!("{start}:{minutes}")))?;
    Some(time.unix_timestamp() as f64 + f64::from(time.millisecond()) / 1e3)
}

/// From a string, or an epoch time. Recorders that scrub times leave zeros.
pub fn seconds_of(raw: Raw) -> Option<f64> {
    match raw.json().trim_matches('"').parse::<f64>() {
        Ok(epoch) => (epoch > 0.0).then_some(if epoch > MILLISECONDS_FROM { epoch / 1e3 } else { epoch }),
        Err(_) => seconds(&raw.text()?),
    }
}

pub fn utc(seconds: f64) -> Option<Box<str>> {
    Some(OffsetDateTime::from_unix_timestamp(seconds as i64).ok()?.format(&Rfc3339).ok()?.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loggers_spell_one_time_in_many_ways() {
        for json in [
            r#""2027-01-02T10:00:00Z""#,
            r#""2027-01-02 10:00:00""#,
            r#""2027-01-02T12:00:00.000+0200""#,
            "1798884000",
            "1798884000000",
            r#""1798884000""#,
        ] {
            assert_eq!(seconds_of(Raw::unchecked(json)), Some(1_798_884_000.0), "{json}");
        }
    }
}
