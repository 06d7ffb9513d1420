use crate::check;

#[test]
fn a_session_in_one_value() {
    check::sample("Gemini CLI, whole");
}

#[test]
fn a_journal() {
    check::sample("Gemini CLI, journal");
}
