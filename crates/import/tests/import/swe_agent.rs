use crate::check;

#[test]
fn a_trajectory() {
    check::sample("SWE-agent");
}
