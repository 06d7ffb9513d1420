use crate::check;

#[test]
fn a_session() {
    check::sample("Cline");
}
