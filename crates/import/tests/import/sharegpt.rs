use crate::check;

#[test]
fn a_conversation() {
    check::sample("ShareGPT");
}
