use base64::prelude::{BASE64_STANDARD, Engine};
use ctxscope_fixtures::gzip;

use crate::check;
use crate::imported::read;

#[test]
fn of_vcr() {
    check::sample("VCR");
}

#[test]
fn of_httpmock() {
    check::sample("httpmock");
}

#[test]
fn ruby_has_a_binary_tag_of_its_own() {
    let body = BASE64_STANDARD.encode(gzip(r#"{"usage":{"prompt_tokens":57}}"#));
    let cassette = format!(
        r#"http_interactions:
  - request:
      uri: https://a.invalid/chat/completions
      body:
        string: '{{"messages":[{{"role":"user","content":"Hello"}}]}}'
    response:
      status:
        code: 200
      body:
        string: !binary "{body}"
"#
    );
    assert_eq!(read(cassette).bill(), [1, 57, 0, 0]);
}
