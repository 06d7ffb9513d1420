//! Masks the credentials in a text.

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
const INTRODUCED: [&str; 10] = [
    r"(://[^\s/:@]*:)([^\s/?#]+)@",
    r"(://)([\w-]{20,})@",
    r#"(?i)(authorization\\?["']?\]?\s*[:=]\s*\\?["']?(?:(?:basic|token|bearer) +)?)([\w.~+/=-]{12,}|\w*\d[\w.~+/=-]{6,})"#,
    r"(?i)(\bbearer +)([\w.~+/=-]*\d[\w.~+/=-]{6,}|[\w.~+/=-]{20,})",
    r#"(?i)(cookie\\?["']?: *\\?["']?)([\w.-]+=[^\r\n"'\\]+)"#,
    r#"(?i)([?&](?:key|sig|signature|x-amz-signature)=|--[\w-]*(?:password|token|api-key|secret)[ =]["']?|secret_access_key +|"auth\\?": *\\?")([^\s&"'\\$<-][^\s&"'\\]{5,})"#,
    r#"(\bcurl\b[^\r\n]*? (?:-u|--user) ?["']?[^\s:"']*:|\b(?:mysql\w*|sshpass|docker login)\b[^\r\n]*? -p ?["']?)([^\s"'\\$-][^\s"'\\]+)"#,
    r"(?i)(<\w*(?:password|secret|token|apikey)>)([^<\s]{4,})</",
    r#"(?i)(\b(?:api key|access key|secret key|token|password|secret) (?:is|was):? ["'`]?)([a-z_-]+\d[\w+/=!@#$%-]{6,}|\d+[a-z][\w+/=!@#$%-]{10,})"#,
    // A Kubernetes variable.
    r#"(name: *["']?\w*(?:KEY|SECRET|TOKEN|PASSWORD)\w*["']?\s+value: *["']?)([^\s"']+)"#,
];

/// A secret's name, what follows in the same name, the operator, then a quoted or a bare value.
const ASSIGNED: &str = concat!(
    r"(?i)((?:api|access|secret|private|auth|signing|encryption|master|account|license|client)[_-]?key",
    r"|(?-i:_KEY|_PASS|_PWD|_AUTH|_auth|Pwd)|secret|token|passw(?:or)?d|passphrase|credentials?)((?:[_-]?\d+|[_-][a-z]+)*)",
    r#"(\\?["']?\]?[ \t]*(?:: *&?[a-z]+ *=|:=|=>|:-|[:=])[ \t]*)"#,
    r#"(?:\\?"([^"\\\r\n]+)|'([^'\r\n]+)|([^\s"'\\][^\s"\\]*))"#,
);

struct Patterns {
    shapes: Regex,
    introduced: [Regex; INTRODUCED.len()],
    assigned: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let compile = |pattern: &str| Regex::new(pattern).expect("the pattern is valid");
    Patterns { shapes: compile(SHAPES), introduced: INTRODUCED.map(compile), assigned: compile(ASSIGNED) }
});

/// In lower case. Every pattern holds one of these.
const CUES: &str = "sk- k_live_ k_test_ whsec_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xox xapp- akia asia aiza ya29. gocspx- \
    hf_ npm_ gsk_ r8_ xai- pplx- pypi- _v1_ sg. eyj hooks.slack :// auth bearer cookie key sig= signature= pass pwd token secret \
    credential salt curl mysql docker redis-cli";
/// How far past its name a secret is looked for.
const REACH: usize = 40;

/// The patterns are slow, so they see only the lines with a cue, and a little of what follows those.
pub fn mask(text: &str) -> String {
    let lower = text.to_ascii_lowercase();
    if lower.contains("private key") {
        return mask_all(text);
    }
    let mut cues: Vec<usize> =
        CUES.split(' ').flat_map(|cue| memchr::memmem::find_iter(lower.as_bytes(), cue)).collect();
    cues.sort_unstable();
    let line_end = |from: usize| text[from..].find('\n').map_or(text.len(), |at| from + at);
    let mut regions: Vec<(std::ops::Range<usize>, usize)> = Vec::new();
    for cue in cues {
        if regions.last().is_some_and(|&(_, cued_until)| cue < cued_until) {
            continue;
        }
        let (start, cued_until) = (text[..cue].rfind('\n').map_or(0, |at| at + 1), line_end(cue));
        let next = text.len() - text[cued_until..].trim_start().len();
        let end = line_end(next + reach(&text[next..]));
        let start = regions.pop_if(|(last, _)| start <= last.end + 1).map_or(start, |(last, _)| last.start);
        regions.push((start..end, cued_until));
    }
    let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
    for (region, _) in regions {
        masked.extend([&text[done..region.start], &mask_all(&text[region.clone()])]);
        done = region.end;
    }
    masked + &text[done..]
}

/// The most that could come to `REACH` bytes once it is masked.
fn reach(text: &str) -> usize {
    let mut masked = 0;
    let is_near = |word: &&str| {
        let before = masked;
        masked += word.len().min(MASK.len());
        before < REACH
    };
    text.split_inclusive(char::is_whitespace).take_while(is_near).map(str::len).sum()
}

fn mask_all(text: &str) -> String {
    let mut text = PATTERNS.shapes.replace_all(text, format!("${{1}}{MASK}")).into_owned();
    for pattern in &PATTERNS.introduced {
        text = pattern.replace_all(&text, |found: &Captures| hide(found, 2, found[2].len())).into_owned();
    }
    hide_random_words(&PATTERNS.assigned.replace_all(&text, hide_assigned))
}

/// Whatever the syntax, a random-looking word soon after a secret's name is taken for that secret.
fn hide_random_words(text: &str) -> String {
    const NAMES: [&str; 10] =
        ["key", "pass", "pwd", "secret", "token", "salt", "credential", "auth", "redis-cli", "postgres://"];
    let (mut shown, mut start) = (String::with_capacity(text.len()), 0usize);
    let is_outside = |c: char| !c.is_ascii_alphanumeric() && !"+/_-".contains(c);
    for piece in text.split_inclusive(is_outside) {
        let word = piece.trim_end_matches(is_outside);
        let is_secret = looks_random(word) && {
            let lead = text[text.ceil_char_boundary(start.saturating_sub(REACH))..start].to_lowercase();
            NAMES.iter().any(|name| lead.contains(name))
        };
        shown.extend([if is_secret { MASK } else { word }, &piece[word.len()..]]);
        start += piece.len();
    }
    shown
}

/// Names and paths change between lower case, upper case and digits far less often than random text does.
fn looks_random(word: &str) -> bool {
    let class = |byte: u8| (byte.is_ascii_uppercase(), byte.is_ascii_digit());
    let changes = || word.as_bytes().windows(2).filter(|pair| class(pair[0]) != class(pair[1])).count();
    word.len() >= 16
        && [u8::is_ascii_lowercase, u8::is_ascii_uppercase, u8::is_ascii_digit]
            .iter()
            .all(|is| word.as_bytes().iter().any(is))
        && changes() * 5 >= word.len() * 2
}

/// For identifiers and paths, nearly all of which are short words and so need no patterns compiled.
pub fn mask_name(name: &str) -> String {
    let is_short = |word: &str| word.len() < 16 && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if name.split(['-', '_', '.', '[', ']']).all(is_short) { name.to_owned() } else { mask(name) }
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

/// The match with the first `len` bytes of a group hidden.
fn hide(found: &Captures, group: usize, len: usize) -> String {
    let start = |group| found.get(group).expect("the group matched").start();
    let (before, secret) = found[0].split_at(start(group) - start(0));
    format!("{before}{MASK}{}", &secret[len..])
}

/// Source code assigns to the same names as a `.env` file does, so the value must look like a secret too.
fn hide_assigned(found: &Captures) -> String {
    let group = (4..=6).find(|&group| found.get(group).is_some()).expect("one kind of value matched");
    let (name, suffix, operator, is_bare) = (found[1].to_lowercase(), &found[2], &found[3], group == 6);
    let value =
        if is_bare { found[group].trim_end_matches([',', ';', ')', '}', '\'']) } else { &found[group] };

    let has = |text: &str, test: fn(&char) -> bool| text.chars().any(|c| test(&c));
    let mut words = value.split(|c: char| !c.is_ascii_alphanumeric());
    let is_random = words.any(|word| {
        word.len() >= 8 && has(word, char::is_ascii_digit) && has(word, char::is_ascii_alphabetic)
    });
    let is_literal = ["string", "str", "null", "none", "nil", "true", "false", "undefined", "await", "new"]
        .contains(&value.to_lowercase().as_str());
    let is_reference = value.starts_with(['$', '{', ':', '=', ')', ',', ' ']) || value.starts_with(MASK);
    let is_code = is_bare
        && (value.contains(['(', '[', '<', '.', '&'])
            || value.to_lowercase().contains(name.trim_matches('_')));
    let is_setting =
        operator == "=" && !found[1].contains(char::is_lowercase) && has(value, char::is_ascii_alphabetic);
    // People choose passwords, so any word may be one.
    let is_chosen = name.contains("pass") || name.contains("pwd") || name == "secret";
    let is_plausible =
        is_chosen || value.len() >= 24 || (value.len() >= 6 && has(value, char::is_ascii_digit));
    let is_secret = is_random || is_setting || (suffix.is_empty() && !is_code && is_plausible);
    if is_secret && value.len() >= 4 && !is_literal && !is_reference {
        hide(found, group, value.len())
    } else {
        found[0].to_owned()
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
            "tool login --client-secret @",
            "DB_PASSWORD_PROD=@",
            "API_KEY_2=@",
            "DB_PASSWORD=ab'@",
            "password: ab(@",
            r#"os.environ["OPENAI_API_KEY"] = "@""#,
            r#"const apiKey: string = "@";"#,
            "- name: DB_PASSWORD\n  value: @",
            "client-key-data: @",
            r#"{"auth":"@"}"#,
            "<password>@</password>",
            "Server=db;Pwd=@;",
            "${DB_PASSWORD:-@}",
            r#"{"Cookie":"session=@"}"#,
            "Authorization: @",
            "mysql -u root -p@ shop",
            "docker login -u me -p @",
            "aws configure set aws_secret_access_key @",
            "git clone https://@\u{40}git.example/repo",
            "-----BEGIN OPENSSH PRIVATE KEY-----\n@\n-----END OPENSSH PRIVATE KEY-----",
            "-----BEGIN RSA PRIVATE KEY-----\n@",
        ];
        for setting in settings {
            let masked = mask(&setting.replacen('@', SECRET, 1));
            assert!(masked.contains(MASK) && !masked.contains(&SECRET[..8]), "{masked}");
        }
    }

    #[test]
    fn plain_passwords_are_hidden_and_the_code_around_them_is_kept() {
        assert_eq!(
            mask("password: sunshine\nconnect(password='a b c d')"),
            "password: [masked]\nconnect(password='[masked]')"
        );
        assert_eq!(mask("login(token=abc12345xyz), next"), "login(token=[masked]), next");
    }

    #[test]
    fn code_and_prose_stay_readable() {
        for text in [
            "max_tokens: 4096, input_tokens=1200",
            "token: string;",
            "OpenAI(api_key=api_key)",
            "tokens.map(token => token.value)",
            "use syn::token::Comma;",
            r#"input("Password: "); print("done")"#,
            "http://localhost:3000?email=a@b.example",
            "pub token: TokenKind,",
            "credentials: 'include', id-token: write, token_count: 1200",
            "Bearer authentication",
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
    fn looking_only_near_cues_hides_what_looking_everywhere_does() {
        let lines = [
            "",
            "plain words",
            "password:",
            "  @",
            "name: DB_KEY",
            "value: @",
            "ghp_@",
            "Bearer @",
            "x = 1",
            "é token",
            "https://a:@\u{40}h",
        ];
        for seed in 0..3000u64 {
            let picked = (0..7)
                .map(|place| lines[crate::hash((seed, place)) as usize % lines.len()].replace('@', SECRET));
            let text = picked.collect::<Vec<_>>().join("\n");
            assert_eq!(mask(&text), mask_all(&text));
        }
    }

    #[test]
    fn no_cut_reveals_the_start_of_a_secret() {
        let text = format!("sk-{} then ghp_{SECRET} and more ", SECRET.repeat(8)).repeat(3);
        for max_chars in 0..text.len() {
            assert!(!mask_start(&text, max_chars).0.contains(&SECRET[..3]), "{max_chars}");
        }
    }

    #[test]
    fn a_random_word_after_a_secrets_name_is_hidden_in_any_syntax() {
        for form in [
            r#"{"name":"API_KEY","value":"@"}"#,
            "password: |\n  @",
            "define('DB_PASSWORD', '@');",
            "CREATE USER a WITH PASSWORD '@';",
            "Ocp-Apim-Subscription-Key: @",
            "redis-cli -a @",
        ] {
            assert_eq!(mask(&form.replace('@', "Zq7wN3xV9bT2mK5cR8dF4gH6")), form.replace('@', MASK));
        }
        for text in [
            "token: see src/auth/OAuth2TokenProvider.ts",
            "key of Base64EncoderFactoryBuilder",
            "id Zq7wN3xV9bT2mK5cR8dF4gH6",
        ] {
            assert_eq!(mask(text), text);
        }
    }
}
