//! Numbers as people read and type them.

use crate::counts::Basis;

/// `1234567` as `1,234,567`.
pub fn thousands(number: i64) -> String {
    let digits = number.unsigned_abs().to_string();
    let mut text = String::from(if number < 0 { "−" } else { "" });
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

pub fn tokens(number: i64, basis: Basis) -> String {
    format!("{}{}{}", if number < 0 { "−" } else { "" }, basis.mark(), thousands(number.abs()))
}

/// `200k`, `1.5M`.
pub fn brief(number: i64) -> String {
    match number {
        1_000_000.. => format!("{}M", (number as f64 / 1e4).round() / 100.0),
        1_000.. => format!("{}k", (number as f64 / 100.0).round() / 10.0),
        _ => number.to_string(),
    }
}

pub fn percent(share: f64) -> String {
    format!("{:.*}%", usize::from(share.abs() < 0.095), share * 100.0)
        .replace("-0.0", "0.0")
        .replace('-', "−")
}

pub fn dollars(cost: f64, is_lower_bound: bool) -> String {
    let bound = if is_lower_bound { "≥ " } else { "" };
    match cost {
        1000.0.. => format!("{bound}${}", thousands(cost.round() as i64)),
        _ => format!("{bound}${cost:.*}", if cost < 0.1 { 4 } else { 2 }),
    }
}

pub fn plural(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", thousands(number as i64), if number == 1 { "" } else { "s" })
}

/// The round step that cuts `span` into at most `parts`.
pub fn tick_step(span: i64, parts: i64) -> i64 {
    let candidates = (0..18).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_i64.pow(power)));
    candidates.into_iter().find(|step| step * parts >= span).unwrap_or(span)
}

/// Takes `200000`, `200,000`, `200k` and `1.5m`.
pub fn parse_tokens(text: &str) -> Option<u32> {
    let text = text.trim().to_lowercase();
    let (digits, unit) = match (text.strip_suffix('k'), text.strip_suffix('m')) {
        (Some(digits), _) => (digits, "e3"),
        (_, Some(digits)) => (digits, "e6"),
        // `200.000` is two hundred thousand in much of the world.
        _ if text.contains('.') => return None,
        _ => (&*text, ""),
    };
    let groups: Vec<&str> = digits.split([',', '_']).collect();
    let number: f64 =
        (groups.concat() + unit).parse().ok().filter(|_| groups[1..].iter().all(|group| group.len() == 3))?;
    (number == f64::from(number as u32)).then_some(number as u32)
}

/// An estimated cost.
pub fn about_dollars(cost: f64) -> String {
    format!("~{}", dollars(cost, false))
}

/// A difference with its sign; empty if nothing changed.
pub fn change(number: Option<i64>, basis: Basis) -> String {
    // The difference of two lower bounds is no lower bound.
    let basis = basis.min(Basis::Estimated);
    match number.unwrap_or(0) {
        0 => String::new(),
        number @ 1.. => format!("+{}", tokens(number, basis)),
        number => tokens(number, basis),
    }
}

pub fn megabytes(bytes: u64) -> String {
    format!("{} MB", thousands(bytes.div_ceil(1_000_000) as i64))
}

/// To a tenth of a percent, for figures that are close to each other.
pub fn fine_percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

/// A basis, a cause or the like, as it is spelled in JSON. Empty for none.
pub fn word(value: impl serde::Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_typed_or_refused() {
        for text in ["1500000", " 1,500,000", "1500k", "1.5M"] {
            assert_eq!(parse_tokens(text), Some(1_500_000), "{text}");
        }
        for text in ["", "1,5m", "200.000", "-1", "lots", "9999m"] {
            assert_eq!(parse_tokens(text), None, "{text}");
        }
    }
}
