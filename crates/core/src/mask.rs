//! Hides recognisable credentials. Text is counted as it is; everything shown or written passes through here.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

pub const MASK: &str = "[masked]";

/// Tokens that their issuers mark with a prefix, and key files.
const SHAPES: &str = concat!(
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]*-----|\z)",
    // `\n` and `\t` as two characters: tool output is often JSON inside JSON.
    r"|(\b|\\[nt])(?:sk-[\w-]{20,}|[sr]k_(?:live|test)_\w{10,}|whsec_[\w+/=]{16,}|gh[pousr]_\w{20,}|github_pat_\w{20,}",
    r"|glpat-[\w-]{16,}|xox[a-z]-[\w-]{10,}|xapp-[\w-]{16,}|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|ya29\.[\w.-]{20,}",
    r"|GOCSPX-[\w-]{20,}|(?:hf|npm|gsk|r8)_[A-Za-z0-9]{30,}|(?:xai|pplx)-[A-Za-z0-9]{30,}|pypi-[\w-]{40,}|do[opr]_v1_\w{40,}",
    r"|SG\.[\w-]{16,}\.[\w-]{16,}|eyJ[\w-]{8,}\.eyJ[\w-]{8,}(?:\.[\w-]*)?|hooks\.slack\.com/services/[\w/]+)",
);

/// Each has two groups: what introduces a secret, and the secret.
const INTRODUCED: [&str; 5] = [
    r"(://[^\s/:@]*:)([^\s/]+)@",
    r#"(?i)(authorization\\?["']?\s*[:=]\s*\\?["']?(?:basic|token|bearer) +|\bbearer +)([\w.~+/=-]{8,})"#,
    r#"(?i)((?:set-)?cookie: *)([^\r\n"'\\]*=[^\r\n"'\\]*)"#,
    r#"(?i)([?&](?:key|sig|signature|x-amz-signature)=|--(?:password|token|api-key|secret)[ =]["']?)([^\s&"'\\]{6,})"#,
    r#"(\bcurl\b[^\r\n]*? (?:-u|--user) ?["']?[^\s:"']*:)([^\s"'\\]+)"#,
];

/// A secret's name, the operator, then a quoted or a bare value.
const ASSIGNED: &str = concat!(
    r#"(?i)((?:api|access|secret|private|auth|signing|encryption|master|account|license|client)[_-]?key(?:[_-]?base)?"#,
    r#"|(?-i:_KEY|_PASS|_PWD|_AUTH|_auth)|secret|token|passw(?:or)?d|passphrase|credentials?)(\\?["']?[ \t]*(?::=|=>|[:=])[ \t]*)"#,
    r#"(?:\\?"([^"\\\r\n]+)|'([^'\r\n]+)|([^\s"'\\]+))"#,
);

struct Patterns {
    shapes: Regex,
    introduced: [Regex; 5],
    assigned: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let compile = |pattern: &str| Regex::new(pattern).expect("the pattern is valid");
    Patterns { shapes: compile(SHAPES), introduced: INTRODUCED.map(compile), assigned: compile(ASSIGNED) }
});

pub fn mask(text: &str) -> String {
    let mut text = PATTERNS.shapes.replace_all(text, format!("${{1}}{MASK}")).into_owned();
    for pattern in &PATTERNS.introduced {
        text = pattern.replace_all(&text, |found: &Captures| hide(found, 2)).into_owned();
    }
    PATTERNS.assigned.replace_all(&text, hide_assigned).into_owned()
}

/// The first `max_chars` of the masked text, and whether more follows.
pub fn mask_start(text: &str, max_chars: usize) -> (String, bool) {
    // Masking sees past the cut, so a secret that straddles it is still recognised.
    const LOOK_AHEAD: usize = 200;
    let end_of = |text: &str, chars: usize| text.char_indices().nth(chars).map_or(text.len(), |(at, _)| at);
    let seen = end_of(text, max_chars.saturating_add(LOOK_AHEAD));
    let mut masked = mask(&text[..seen]);
    if seen < text.len() {
        // The last word may be too little of a secret to recognise, and masks can pull it into view.
        let cut_word = masked.bytes().rev().take(LOOK_AHEAD / 2).take_while(u8::is_ascii_graphic).count();
        masked.truncate(masked.len() - cut_word);
    }
    let kept = end_of(&masked, max_chars);
    let more = seen < text.len() || kept < masked.len();
    masked.truncate(kept);
    (masked, more)
}

fn hide(found: &Captures, group: usize) -> String {
    let (whole, secret) =
        (found.get(0).expect("group 0 is the match"), found.get(group).expect("the group matched"));
    let (before, after) = (secret.start() - whole.start(), secret.end() - whole.start());
    format!("{}{MASK}{}", &whole.as_str()[..before], &whole.as_str()[after..])
}

/// Source code assigns to the same names as a `.env` file does, so a bare value must not look like code.
fn hide_assigned(found: &Captures) -> String {
    let Some(bare) = found.get(5).map(|value| value.as_str()) else {
        return hide(found, if found.get(3).is_some() { 3 } else { 4 });
    };
    let value = bare.trim_end_matches([',', ';', ')', '}']);
    let is_setting = &found[2] == "=" && !found[1].contains(char::is_lowercase);
    let is_type_or_literal =
        ["string", "str", "null", "none", "nil", "true", "false", "undefined", "await", "new"]
            .contains(&value.to_lowercase().as_str());
    let is_expression =
        value.contains(['(', '[', '<']) || value.contains("env.") || value.starts_with(['&', '=']);
    let is_reference = value.starts_with(['$', '{']) || value.starts_with(MASK);
    if value.len() < 4 || is_reference || (!is_setting && (is_type_or_literal || is_expression)) {
        found[0].to_owned()
    } else {
        hide(found, 5)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECRET: &str = "Zq7wN3xV9bT2mK5cR8dF4gH6jL1pS0aYuE3i";

    #[test]
    fn secrets_are_hidden_in_every_setting() {
        let settings = [
            "export ANTHROPIC_KEY sk-ant-api03-@",
            "git push https://ghp_@ origin",
            r#"{"output":"A=1\nsk-proj-@\n"}"#,
            "DB_PASSWORD=@",
            "STRIPE_KEY='@'",
            "AWS_SECRET_ACCESS_KEY=@(x",
            "aws_secret_access_key = @",
            r#"{"apiKey": "@"}"#,
            r#"{\"client_secret\":\"@\"}"#,
            "  password: @",
            "postgres://admin:@\u{40}db.example/app",
            "curl -H 'Authorization: Bearer @'",
            "curl -H \"x-api-key: @\"",
            "curl -s -u deploy:@ example.com",
            "Cookie: session=@; theme=dark",
            "https://example.com/v1?key=@&alt=sse",
            "//registry.example/:_authToken=@",
            "tool login --token @",
            "-----BEGIN OPENSSH PRIVATE KEY-----\n@\n-----END OPENSSH PRIVATE KEY-----",
            "-----BEGIN RSA PRIVATE KEY-----\n@",
        ];
        for setting in settings {
            let masked = mask(&setting.replacen('@', SECRET, 1));
            assert!(masked.contains(MASK) && !masked.contains(&SECRET[..8]), "{masked}");
        }
    }

    #[test]
    fn code_and_prose_stay_readable() {
        for text in [
            "max_tokens: 4096, input_tokens=1200",
            "token: string;",
            "const apiKey = process.env.API_KEY;",
            "let token = next_token(&mut lexer);",
            "TOKEN=$GITHUB_TOKEN",
            "the task-scheduler-with-a-long-name module",
            "https://example.com:8080/path",
        ] {
            assert_eq!(mask(text), text);
        }
    }

    #[test]
    fn no_cut_reveals_the_start_of_a_secret() {
        let text = format!("sk-{} then ghp_{SECRET} and more ", SECRET.repeat(8)).repeat(3);
        for max_chars in 0..text.len() {
            assert!(!mask_start(&text, max_chars).0.contains(&SECRET[..3]), "{max_chars}");
        }
    }
}
