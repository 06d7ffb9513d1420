//! Numbers as people read and type them.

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
