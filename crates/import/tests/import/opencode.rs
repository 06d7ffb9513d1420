use crate::check;

#[test]
fn an_export() {
    check::sample("opencode");
}
